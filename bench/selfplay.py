"""Trains on games of several players, and prints the rows of the table in docs/players.md.

A run that has finished in --logdir is not trained again.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

import springbok
import torch
from selfplay_judges import lost_lines, nash_conv, points_against_search
from springbok import program

ROOT = Path(__file__).resolve().parent.parent
SPREAD_STEPS = 600_000
TEST_GAMES = 400


def train(level: str, logdir: Path, recipe: str, **flags: Any) -> springbok.Run:
    flagfile = ROOT / f"configs/{recipe}.flags"
    return springbok.train(level, logdir, flagfile=flagfile, progress=False, **flags)


def show(what: str, result: str, run: springbok.Run | None = None) -> None:
    seconds = f"{run.metrics()[-1]['seconds']:.0f} s" if run else ""
    print(f"| {what} | {result} | {seconds} |", flush=True)


def poker(folder: Path, game: str, **flags: Any) -> None:
    run = train(f"openspiel:{game}", folder / game, "poker", **flags)
    show(f"`{game}`, NashConv", f"{nash_conv(run.policy(), game):.3f}", run)


def leduc(folder: Path) -> None:
    for seed in [1, 2]:
        poker(folder / f"seed-{seed}", "leduc_poker", seed=seed)


def tic_tac_toe(folder: Path) -> None:
    run = train(
        "openspiel:tic_tac_toe", folder / "tic_tac_toe", "selfplay", total_environment_frames=1e7
    )
    show("Tic-tac-toe, lines lost to perfect and to any play", str(lost_lines(run.policy())), run)


def player(folder: Path, level: str, opponents: str, seed: int) -> springbok.Run:
    logdir = folder / f"{level.replace(':', '_')}-{opponents}-{seed}"
    return train(level, logdir, "selfplay", opponents=opponents, seed=seed)


def connect_four(folder: Path, level: str = "connect_four") -> None:
    run = player(folder, level, "league", seed=1)
    greedy, drawn = (points_against_search(run.policy(), TEST_GAMES, g) for g in (True, False))
    show(f"`{level}`, points against MCTS", f"{greedy:.0%} greedy, {drawn:.0%} drawing", run)


def exploit(folder: Path, opponents: str, seed: int) -> None:
    target = player(folder, "connect_four", opponents, seed).logdir
    alone = {"fixed_opponents": target, "league_size": 0, "league_self_share": 0, "seed": seed}
    logdir = folder / f"exploiter-{opponents}-{seed}"
    run = train("connect_four", logdir, "selfplay", entropy_schedule="linear", **alone)
    words = [program.find()[0], "match", run.logdir, target, "--test_num_episodes=2e4", "--json"]
    match = json.loads(subprocess.check_output(list(map(str, words))))
    wins = f"{match['wins'] / match['games']:.1%} of the games"
    show(f"An exploiter of `--opponents={opponents}`, seed {seed}, wins", wins, run)


def exploiters(folder: Path) -> None:
    for seed in [1, 2, 3]:
        for opponents in ["league", "self"]:
            exploit(folder, opponents, seed)


def spread(folder: Path) -> None:
    for seed in [1, 2]:
        script = ROOT / "bench/peers/spread_stable_baselines3.py"
        words = [sys.executable, script, SPREAD_STEPS, seed, TEST_GAMES]
        theirs = float(subprocess.check_output(list(map(str, words))).split()[-1])
        level, logdir = "pettingzoo:mpe2.simple_spread_v4", folder / f"spread-{seed}"
        run = springbok.train(
            level, logdir, total_environment_frames=SPREAD_STEPS, seed=seed, progress=False
        )
        ours = run.evaluate(TEST_GAMES)["mean_return"]
        show(
            f"`simple_spread`, seed {seed}", f"{ours:.1f}, and Stable-Baselines3 {theirs:.1f}", run
        )


def speed(folder: Path) -> None:
    """The pool is full after the first 500,000 frames."""
    rates = {}
    for opponents in ["self", "league"]:
        flags = {"total_environment_frames": 3e6, "league_snapshot_frames": 30_000}
        run = train(
            "connect_four", folder / f"speed-{opponents}", "selfplay", opponents=opponents, **flags
        )
        rates[opponents] = median(
            r["frames_per_second"] for r in run.metrics() if r["frames"] > 5e5
        )
    share = rates["league"] / rates["self"]
    show("A league of 16, steps/s", f"{rates['league']:,.0f}: {share:.0%} of self-play's")


ROWS = {
    "kuhn": lambda folder: poker(folder, "kuhn_poker", total_environment_frames=2e7),
    "leduc": leduc,
    "tic_tac_toe": tic_tac_toe,
    "connect_four": connect_four,
    "openspiel_connect_four": lambda folder: connect_four(folder, "openspiel:connect_four"),
    "exploiters": exploiters,
    "spread": spread,
    "speed": speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/selfplay", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--logdir", type=Path, default=Path("runs/selfplay"))
    args = parser.parse_args()
    torch.set_num_threads(1)
    for row in args.rows:
        ROWS[row](args.logdir)


if __name__ == "__main__":
    main()
