"""Tries all of Springbok on this machine's GPU, in under 8 minutes, and writes one report.

This is the main program of the file from `scripts/gpu-trial pack`. It needs only torch.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import fmean

TOTAL_SECONDS = 465
KEPT_FOR_A_STEP = 10  # Seconds that the steps before it must leave.
REHEARSAL_SLOWNESS = 8  # Stretches every limit: two slow cores learn Pong in minutes.
PONG_GAMES, PONG_GOAL = 20, 18
MODELS = {"nature": ["--model=nature"], "deep with LSTM": ["--model=deep", "--use_lstm"]}


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


@dataclass
class Step:
    name: str
    most_seconds: float
    run: Callable[[], str]  # Returns its result in a line.


def unpack(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as packed:
        packed.extractall(folder)
    with zipfile.ZipFile(folder / "springbok.whl") as wheel:
        wheel.extractall(folder)
    for program in folder.glob("springbok/native/bin/*"):
        program.chmod(0o755)


def end(process: subprocess.Popen[bytes]) -> None:
    """Springbok's own children end with it."""
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(3)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(1)


def games_in(logdir: Path) -> list[dict[str, float]]:
    log = logdir / "episodes.jsonl"
    lines = log.read_text().splitlines(keepends=True) if log.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def winning_game(games: list[dict[str, float]]) -> dict[str, float] | None:
    """The first with which the mean of the latest reached the goal."""
    for count in range(PONG_GAMES, len(games) + 1):
        if fmean(game["return"] for game in games[count - PONG_GAMES : count]) >= PONG_GOAL:
            return games[count - 1]
    return None


class Trial:
    def __init__(self, folder: Path, device: str) -> None:
        self.folder, self.on_gpu = folder, device == "cuda"
        self.bin = folder / "springbok/native/bin"
        self.device = f"--device={device}"
        self.slowness = 1 if self.on_gpu else REHEARSAL_SLOWNESS
        self.deadline = 0.0  # Of the step in hand,
        self.output = ""  # and what it has printed.

    def steps(self) -> list[Step]:
        # A rehearsal runs the same tests with the CUDA kernels under the shim.
        variants = "*/Gpu*:*_Gpu*" if self.on_gpu else "*/CudaShim:*Mlp*_DeviceOnCpu:*/DeviceOnCpu"
        variants += ":PopArt*:Widening*:*TwoUpdatesInFlight*"  # These take a GPU if there is one.
        benches = [
            Step(f"bench {model}, --inference={place}", 60, partial(self.bench, flags, place))
            for model, flags in MODELS.items()
            for place in ["actor", "learner"]
        ]
        return [
            Step("check", 120, self.check),
            Step(f"Pong to {PONG_GOAL}", 120, self.pong),
            Step("kernel tests", 30, partial(self.tests, "kernels_test", variants)),
            Step("reference tests", 20, partial(self.tests, "reference_test", variants)),
            Step("model tests", 120, partial(self.tests, "model_test", variants)),
            Step("NCCL with one rank", 40, partial(self.tests, "model_test", "NcclTest.*")),
            Step("Catch under memcheck", 90, self.memcheck),
            Step("kernels under racecheck", 60, self.racecheck),
            *benches,
            Step(
                "bench nature without graphs", 60, partial(self.bench, ["--nocuda_graphs"], "actor")
            ),
        ]

    def call(
        self, *command: str | Path, enough: Callable[[], object] = lambda: False, **variables: str
    ) -> str:
        """Runs it to its end, or until there is `enough`, and returns what it printed."""
        environment = import_module("springbok.launcher").environment() | variables
        environment["ALE_ROMS_DIR"] = str(self.folder / "roms")
        environment["SPRINGBOK_REFERENCE_DIR"] = str(self.folder / "reference")
        log = self.folder / "output"
        with log.open("w") as out:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            while (status := process.poll()) is None and not enough():
                if time.monotonic() > self.deadline:
                    raise Failed("it ran out of time")
                time.sleep(0.2)
        finally:
            end(process)
            self.output = log.read_text(errors="replace")
        if status:
            raise Failed(f"exit status {status}: {self.output.strip().rpartition(chr(10))[2]}")
        return self.output

    def check(self) -> str:
        return self.call(self.bin / "springbok", "check", self.device).splitlines()[-1]

    def tests(self, program: str, pattern: str) -> str:
        self.call(self.bin / program, "--gtest_brief=1", f"--gtest_filter={pattern}")
        return self.count_tests(self.output)

    def count_tests(self, output: str) -> str:
        passed, skipped = (
            sum(map(int, re.findall(rf"^\[ +{word} +\] (\d+) tests?\.", output, re.MULTILINE)))
            for word in ["PASSED", "SKIPPED"]
        )
        counts = f"{passed} passed, {skipped} skipped"
        if self.on_gpu and (skipped or not passed):
            raise Failed(f"{counts}; on a GPU, all should run")
        if not passed:
            raise Skipped(counts)
        return counts

    def sanitize(self, kind: str, *command: str | Path) -> str:
        path = os.environ.get("PATH", "") + ":/usr/local/cuda/bin"
        if not (tool := shutil.which("compute-sanitizer", path=path)):
            raise Skipped("this machine has no compute-sanitizer")
        options = [f"--tool={kind}", "--error-exitcode=1", "--report-api-errors=no"]
        options += ["--target-processes=application-only"]
        # In LibTorch's large cached blocks, a write past one tensor would go unseen.
        output = self.call(tool, *options, *command, PYTORCH_NO_CUDA_MEMORY_CACHING="1")
        return output.splitlines()[-1].strip("= ")

    def memcheck(self) -> str:
        catch: list[str | Path] = [self.bin / "springbok", self.device, "--level_name=catch"]
        catch += ["--model=deep", "--use_lstm", "--num_actors=2", "--batch_size=2"]
        catch += ["--total_environment_frames=80"]
        if not self.on_gpu:
            self.call(*catch)
            raise Skipped("it needs a GPU; the run alone passed")
        return self.sanitize("memcheck", *catch)

    def racecheck(self) -> str:
        """Not of a whole run: on Hopper, torch's own bfloat16 product crashes under this tool."""
        if not self.on_gpu:
            raise Skipped("it needs a GPU")
        tests = {"kernels_test": "*/Gpu", "model_test": "ResidualTest.*/Gpu"}
        results = []
        for program, pattern in tests.items():
            flags = ["--gtest_brief=1", f"--gtest_filter={pattern}"]
            summary = self.sanitize("racecheck", self.bin / program, *flags)
            results.append(f"{self.count_tests(self.output)}, {summary}")
        return "; ".join(results)

    def bench(self, model: list[str], place: str) -> str:
        flags = ["--flagfile=configs/atari_paper.flags", *model, f"--inference={place}"]
        if not self.on_gpu:
            flags.append("--batch_size=8")  # A CPU would make too few updates to time.
        output = self.call(
            self.bin / "springbok", "bench", self.device, *flags, "--bench_secs=4", "--json"
        )
        row = next(json.loads(line) for line in output.splitlines() if line.startswith("{"))
        return (
            f"the learner alone {row['learner_frames_per_second']:,.0f} frames/s; "
            f"end to end {row['frames_per_second']:,.0f}, {row['share_of_floor']:.0%} of the floor"
        )

    def pong(self) -> str:
        logdir, start = self.folder / "pong", time.monotonic()
        flags = ["--flagfile=configs/pong.flags", self.device, f"--logdir={logdir}"]
        self.call(self.bin / "springbok", *flags, enough=lambda: winning_game(games_in(logdir)))
        if not (game := winning_game(games_in(logdir))):
            raise Failed(f"the mean of {PONG_GAMES} games never reached it")
        return (
            f"after {game['seconds']:.0f} s of training and {game['frames'] / 1e6:.2f}M frames; "
            f"{time.monotonic() - start:.0f} s with starting and stopping"
        )


def shorten(output: str, most: int = 120) -> str:
    lines = output.splitlines()
    if len(lines) > most:
        lines[most // 2 : -most // 2] = [f"... {len(lines) - most} more lines ..."]
    return "\n".join(lines)


def run_steps(trial: Trial, title: str, report: Path, deadline: float) -> bool:
    """The report is whole after each step, in case the machine is taken away."""
    table, details, passed = (
        ["| Step | Verdict | Seconds | Result |", "|---|---|---|---|"],
        [],
        True,
    )
    steps = trial.steps()
    for number, step in enumerate(steps, 1):
        start, trial.output = time.monotonic(), ""
        latest = deadline - KEPT_FOR_A_STEP * (len(steps) - number)
        trial.deadline = min(start + step.most_seconds * trial.slowness, latest)
        try:
            verdict, result = "passed", step.run()
        except Skipped as reason:
            verdict, result = "skipped", str(reason)
        except Exception as error:
            verdict, result, passed = "FAILED", str(error) or repr(error), False
        cells = [step.name, verdict, f"{time.monotonic() - start:.0f}", result.replace("|", "/")]
        table.append(f"| {' | '.join(cells)} |")
        print(table[-1], flush=True)
        details.append(f"## {step.name}\n\n```\n{shorten(trial.output)}\n```\n")
        report.write_text("\n".join([f"# {title}\n", *table, "", *details]))
    return passed


def main() -> None:
    start = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device",
        choices=["cpu", "cuda"],
        default="cuda" if shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists() else "cpu",
        help="cpu is a rehearsal, and the default on a machine without NVIDIA's driver",
    )
    parser.add_argument("--report", type=Path, default=Path("gpu-trial.md"))
    args = parser.parse_args()
    try:
        args.report.touch()
    except OSError as error:
        parser.error(f"cannot write --report: {error}")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="springbok-trial-") as name:
        folder = Path(name)
        unpack(Path(sys.argv[0]), folder)
        sys.path.insert(0, name)
        kind = "GPU trial" if args.device == "cuda" else "Rehearsal of the GPU trial on the CPU"
        title = f"{kind}: Springbok {(folder / 'commit').read_text().strip()}"
        print(title, flush=True)
        trial = Trial(folder, args.device)
        passed = run_steps(trial, title, args.report, start + TOTAL_SECONDS * trial.slowness)
    print(f"{'Nothing' if passed else 'Something'} failed; the report is {args.report}")
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
