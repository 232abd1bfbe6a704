"""Times every combination of these sizes through a workers file, and writes a table and a plot.

Other flags, such as --level_name or --ssh_config, go to springbok. The first host must be this one.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

PROGRAM = Path(__file__).resolve().parent.parent / "build" / "bin" / "springbok"


class Layout(NamedTuple):
    nodes: int
    learners: int  # On each node.
    actors: int  # Of each learner.
    batch: int
    precision: str


class Timing(NamedTuple):
    frames_per_second: float
    sync_share: float


def read_rows(path: Path) -> list[dict[str, Any]]:
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [row for row in map(json.loads, lines) if row["updates"] > 0]


def measure(layout: Layout, hosts: list[str], seconds: float, flags: list[str]) -> Timing:
    """From the first row of metrics on, so that starting up is left out."""
    learners = [host for host in hosts[: layout.nodes] for _ in range(layout.learners)]
    table = ["job,ip", *(f"learner,{host}" for host in learners)]
    table += [f"actor,{host}" for host in learners * layout.actors]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "workers.csv").write_text("\n".join(table))
        command = [str(PROGRAM), f"--workers_csv_path={folder}/workers.csv", f"--logdir={folder}"]
        command += [f"--batch_size={layout.batch}", f"--precision={layout.precision}", *flags]
        command += ["--total_environment_frames=1e15"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
            rows: list[dict[str, Any]] = []
            while len(rows) < 2 or rows[-1]["seconds"] - rows[0]["seconds"] < seconds:
                if run.poll() is not None:
                    sys.exit(f"{layout} ended with status {run.returncode}")
                time.sleep(0.2)
                rows = read_rows(Path(folder, "metrics.jsonl"))
            run.terminate()
    rate = (rows[-1]["frames"] - rows[0]["frames"]) / (rows[-1]["seconds"] - rows[0]["seconds"])
    return Timing(rate, statistics.mean(row["learner_sync_share"] for row in rows[1:]))


def report(timings: dict[Layout, list[Timing]], out: Path) -> None:
    """Speed-up is over the fewest learners with the same actors, batch and precision."""
    lines = [
        "| Nodes | Learners a node | Actors a learner | Batch | Precision | Frames/s | Range "
        "| Speed-up | Efficiency | Synchronising |",
        "|---" * 10 + "|",
    ]
    series: dict[str, list[tuple[int, float]]] = {}
    for layout in sorted(timings, key=lambda each: (each[2:], each.nodes * each.learners)):
        rates = [timing.frames_per_second for timing in timings[layout]]
        count, rate = layout.nodes * layout.learners, statistics.median(rates)
        label = f"{layout.actors} actors, batch {layout.batch}, {layout.precision}"
        series.setdefault(label, []).append((count, rate))
        base_count, base_rate = series[label][0]
        sync = statistics.median(timing.sync_share for timing in timings[layout])
        cells = [*map(str, layout), f"{rate:,.0f}", f"{min(rates):,.0f} to {max(rates):,.0f}"]
        cells += [f"{rate / base_rate:.2f}", f"{rate / base_rate * base_count / count:.0%}"]
        lines.append("| " + " | ".join([*cells, f"{sync:.0%}"]) + " |")
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for label, points in series.items():
        counts, medians = zip(*points, strict=True)
        [line] = axes.plot(counts, medians, "o-", label=label)
        axes.plot(counts, [medians[0] * n / counts[0] for n in counts], ":", color=line.get_color())
        axes.set_xticks(counts)
    axes.set(xlabel="learners (dotted: perfect scaling)", ylabel="frames/s", ylim=(0, None))
    axes.legend()
    figure.savefig(out / "scaling.png")
    (out / "scaling.md").write_text("\n".join(lines) + "\n")
    print("\n".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--hosts", nargs="+", default=["127.0.0.1"])
    parser.add_argument("--nodes", nargs="+", type=int, default=[1])
    parser.add_argument("--learners", nargs="+", type=int, default=[1, 2], help="on each node")
    parser.add_argument("--actors", nargs="+", type=int, default=[1, 2], help="of each learner")
    parser.add_argument("--batch", nargs="+", type=int, default=[32], help="of each learner")
    parser.add_argument("--precision", nargs="+", default=["auto"])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--out", type=Path, default=Path("runs/scaling"))
    given, flags = parser.parse_known_args()
    if max(given.nodes) > len(given.hosts):
        parser.error(f"--nodes {max(given.nodes)} needs as many --hosts")
    given.out.mkdir(parents=True, exist_ok=True)
    layouts = list(
        itertools.starmap(
            Layout, itertools.product(*(vars(given)[name] for name in Layout._fields))
        )
    )
    timings: dict[Layout, list[Timing]] = {layout: [] for layout in layouts}
    # In rounds, so that a drift in the machine's speed touches all alike.
    for layout in layouts * given.repeats:
        timings[layout].append(measure(layout, given.hosts, given.seconds, flags))
        print(layout, timings[layout][-1], file=sys.stderr)
    report(timings, given.out)


if __name__ == "__main__":
    main()
