"""Gives a population and a random search the same poor ranges, runs and frames.

Each one's choice is then tested on 100 new games. Prints the table of docs/sweeps.md.
"""

import argparse
from pathlib import Path
from statistics import median
from typing import Any

import springbok

RUNS = 8
GENERATIONS = 12
FRAMES = 1_200_000
LEVELS = ["cartpole", "catch"]
# The defaults are a rate of 0.002, and 0.01 for the other two.
RANGES = {
    "learning_rate": {"low": 1e-5, "high": 3e-4, "log": True},
    "entropy_cost": {"low": 0.01, "high": 1.0, "log": True},
    "epsilon": {"low": 0.01, "high": 1.0, "log": True},
}


def tested(level: str, logdir: Path, **strategy: Any) -> float:
    result = springbok.sweep(
        level, logdir, ranges=RANGES, total_environment_frames=FRAMES, progress=False, **strategy
    )
    return float(result.best_runs[0].evaluate(100)["mean_return"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/population", description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--logdir", type=Path, default=Path("runs/population"))
    args = parser.parse_args()
    print("| Median (repeats) | Population | Random search |\n|---|---|---|")
    for level in LEVELS:
        populations, searches = [], []
        for seed in range(1, args.repeats + 1):
            population = {"members": RUNS, "every_frames": FRAMES // GENERATIONS, "seed": seed}
            search = {"trials": RUNS, "sampler": "random", "prune": False, "seed": seed}
            name = f"{level}-{seed}"
            populations.append(tested(level, args.logdir / f"{name}-pbt", population=population))
            searches.append(
                tested(level, args.logdir / f"{name}-random", search=search, seeds=[seed])
            )
        cells = [
            f"{median(scores):.3g} ({'; '.join(f'{score:.3g}' for score in scores)})"
            for scores in (populations, searches)
        ]
        print(f"| `{level}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
