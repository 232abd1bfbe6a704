"""Trains on Gymnasium's tasks with the defaults, and prints the tables of docs/learning.md.

The tables of docs/atari.md and docs/dmlab.md take hours, and are made only if --tables names them.
Other flags go to each of Springbok's training runs, for an ablation.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from math import inf
from pathlib import Path
from statistics import fmean, median

import learning_atari as atari
import learning_dmlab as dmlab
from learning_runs import (
    Run,
    Task,
    measure_on_a_core_each,
    measure_on_all_cores,
    our_time,
    peers_time,
    score,
)
from matplotlib.figure import Figure

MILLION = 1_000_000
# Published: Tianshou's PPO for MuJoCo, and Stable-Baselines3's for the others.
MUJOCO = [
    Task("HalfCheetah-v5", MILLION, 3, published=5784),
    Task("Hopper-v5", MILLION, 3, published=2609, goal=1500, window=20),
    Task("Walker2d-v5", MILLION, 3, published=3589),
    Task("Ant-v5", MILLION, 3, published=3258),
]
LANDER = Task("LunarLander-v3", MILLION, 5, published=242, goal=200)
DEFAULT_FRAMES = 400_000
SMALL = [
    Task("Pendulum-v1", DEFAULT_FRAMES, 3, published=-172, goal=-200),
    Task("CartPole-v1", DEFAULT_FRAMES, 3, goal=475),
    Task("Acrobot-v1", DEFAULT_FRAMES, 3, goal=-100),
    Task("minigrid:MiniGrid-DoorKey-5x5-v0", 200_000, 3, goal=0.9),
]
TABLES = {
    "ppo": [*MUJOCO, LANDER, *SMALL],
    "vtrace": [*MUJOCO, LANDER],
    "race": [MUJOCO[1], LANDER],
    **dict.fromkeys(atari.RECIPES, atari.TASKS),
    **{table: [task] for table, task in dmlab.TASKS.items()},
}
RACE_SEEDS = 3
CURVE_POINTS = 40

RunsByTask = dict[Task, list[Run]]


def plan(args: argparse.Namespace, table: str, folder: str, flags: list[str]) -> RunsByTask:
    tasks = [task for task in TABLES[table] if not args.tasks or task.name in args.tasks]
    return {
        task: [
            Run(
                replace(task, frames=args.frames or task.frames),
                seed,
                args.logdir.resolve() / folder / f"{task.name}-{seed}",
                flags,
            )
            for seed in range(
                1, 1 + (args.seeds or (RACE_SEEDS if table == "race" else task.seeds))
            )
        ]
        for task in tasks
    }


def every_run(runs: RunsByTask) -> list[Run]:
    return [run for seeds in runs.values() for run in seeds]


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |")


def number(value: float) -> str:
    return "never" if value == inf else f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2f}"


def with_seeds(values: list[float]) -> str:
    return f"{number(median(values))} ({'; '.join(map(number, values))})"


def print_scores(loss: str, runs: RunsByTask) -> None:
    rows, shares = [], []
    for task, seeds in runs.items():
        scores = [run.result()["score"] for run in seeds]
        published = number(task.published) if task.published else ""
        if task in MUJOCO and task.published:
            shares.append(median(scores) / task.published)
            published += f"; ours is {shares[-1]:.0%}"
        frames = [(run.game_at_goal() or {"frames": inf})["frames"] for run in seeds]
        to_goal = f"{task.goal:g}: {number(median(frames))}" if task.goal else ""
        rows.append([task.name, with_seeds(scores), published, to_goal])
    print_table([loss, "Median (seeds)", "Published", "Frames to a goal"], rows)
    if shares:
        print(f"\nMuJoCo averages {fmean(shares):.0%} of the published scores.")


def play_atari(args: argparse.Namespace, table: str, flags: list[str]) -> None:
    runs = plan(args, table, table, [*atari.flags_of(table), *flags])
    measure_on_a_core_each(every_run(runs), atari.late_return)
    rows, medians = [], {}
    for task, seeds in runs.items():
        scores, game = [run.result()["score"] for run in seeds], atari.GAMES[task.name]
        medians[task.name] = median(scores)
        gain = game.gain_over_rainbows(medians[task.name])
        share = f"{gain:.0%}" if game.rainbow > game.random else ""
        rows.append([task.name, with_seeds(scores), number(game.rainbow), share])
    print_table([table, "Median (seeds)", "Rainbow", "Of its gain over random play"], rows)
    if medians.keys() == atari.GAMES.keys():
        print(f"\nAtari-5 is {atari.atari5(medians):.0f}.")


def play_dmlab(args: argparse.Namespace, table: str, flags: list[str]) -> None:
    runs = every_run(plan(args, table, table, [*dmlab.FLAGS[table], *flags]))
    measure_on_all_cores(runs, dmlab.before_and_after)
    rows = [
        [level, str(run.seed), *map(dmlab.with_interval, [test, run.result()["untrained"][level]])]
        for run in runs
        for level, test in run.result()["trained"].items()
    ]
    print_table([table, "Seed", "Trained (95% interval)", "Untrained"], rows)


def race(args: argparse.Namespace, flags: list[str]) -> None:
    ours, theirs = plan(args, "race", "race", flags), plan(args, "race", "race-peer", [])
    measure_on_all_cores(every_run(ours), our_time)
    measure_on_a_core_each(every_run(theirs), peers_time)  # It computes on one thread.
    rows = []
    for task in ours:
        times = [[run.result()["seconds"] for run in side[task]] for side in (ours, theirs)]
        ratio = median(times[1]) / median(times[0])
        rows.append([f"{task.name} to {task.goal:g}", *map(with_seeds, times), f"{ratio:.1f}x"])
    print_table(["Seconds", "Springbok", "Stable-Baselines3", "Sooner"], rows)


def curve(run: Run) -> tuple[list[float], list[float]]:
    """Millions of frames, and the mean return of the games that ended about then."""
    width = run.task.frames / CURVE_POINTS
    returns = defaultdict(list)
    for game in run.games():
        returns[min(game["frames"] // width, CURVE_POINTS - 1)].append(game["return"])
    return [(i + 0.5) * width / MILLION for i in returns], [fmean(r) for r in returns.values()]


def plot(losses: dict[str, RunsByTask], path: Path) -> None:
    tasks = list(dict.fromkeys(task for runs in losses.values() for task in runs))
    figure = Figure(figsize=(9, 2.2 * ((len(tasks) + 2) // 3)), layout="constrained")
    for place, task in enumerate(tasks, 1):
        axes = figure.add_subplot((len(tasks) + 2) // 3, 3, place)
        for colour, (loss, runs) in enumerate(losses.items()):
            for run in runs.get(task, []):
                label = loss if run.seed == 1 else None
                axes.plot(*curve(run), color=f"C{colour}", linewidth=1, label=label)
        if task.published:
            axes.axhline(task.published, color="0.3", linestyle="--", label="published")
        axes.set_title(task.name, fontsize="medium")
    figure.axes[0].legend(frameon=False, fontsize="small")
    figure.supxlabel("millions of frames", fontsize="medium")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/learning", description=__doc__, allow_abbrev=False)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=["ppo", "vtrace", "race"])
    parser.add_argument(
        "--tasks",
        nargs="+",
        choices=dict.fromkeys(task.name for table in TABLES.values() for task in table),
    )
    parser.add_argument("--seeds", type=int, choices=range(1, 100), metavar="N")
    parser.add_argument("--frames", type=int, help="of each run, in place of its task's")
    parser.add_argument(
        "--logdir",
        type=Path,
        default=Path("runs/learning"),
        help="gets the runs and curves.png; finished runs there are not made again",
    )
    args, flags = parser.parse_known_args()
    args.logdir.mkdir(parents=True, exist_ok=True)
    settings, record = repr((args.frames, flags)), args.logdir / "settings"
    if record.exists() and record.read_text() != settings:
        parser.error(f"{args.logdir} has runs with other flags or --frames; give another --logdir")
    record.write_text(settings)

    losses = {
        loss: plan(args, loss, loss, [*default, *flags])
        for loss, default in {"ppo": [], "vtrace": ["--loss=vtrace"]}.items()
        if loss in args.tables
    }
    measure_on_a_core_each([run for runs in losses.values() for run in every_run(runs)], score)
    for loss, runs in losses.items():
        print_scores(loss, runs)
    if any(losses.values()):
        plot(losses, args.logdir / "curves.png")
    if "race" in args.tables:
        race(args, flags)
    for table in atari.RECIPES:
        if table in args.tables:
            play_atari(args, table, flags)
    for table in dmlab.TASKS:
        if table in args.tables:
            play_dmlab(args, table, flags)


if __name__ == "__main__":
    main()
