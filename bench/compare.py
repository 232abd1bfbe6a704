"""Runs Springbok and its peers in turn, with the same task, network and cores."""

import argparse
import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parent.parent
AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}
OFFLINE = {"CUDA_VISIBLE_DEVICES": "", "RAY_USAGE_STATS_ENABLED": "0", "WANDB_MODE": "disabled"}


class Case(NamedTuple):
    model: str  # mlp is for CartPole, and the others for Pong.
    limits: dict[str, str]  # On every system.
    peers: list[str]
    precision: str = "float32"  # The peers'. With bfloat16 their torsos run under autocast.


PONG_PEERS, CARTPOLE_PEERS = ["sample_factory", "rllib"], ["sample_factory", "pufferlib"]
CASES = {
    "nature": Case("nature", {}, PONG_PEERS),
    "nature-bfloat16": Case("nature", {}, PONG_PEERS, "bfloat16"),
    "deep": Case("deep", {}, PONG_PEERS),
    "avx2": Case("nature", AVX2, PONG_PEERS),
    "cartpole": Case("mlp", {}, CARTPOLE_PEERS),
    "cartpole-bfloat16": Case("mlp", {}, CARTPOLE_PEERS, "bfloat16"),
}
# Ours as it is, then a small run, and that with ten times each size in turn.
SMALL = ["--envs_per_actor=8", "--unroll_length=20", "--batch_size=16"]
SIZES = {
    "default": [],
    "small": SMALL,
    "10x-environments": [*SMALL, "--envs_per_actor=80"],
    "10x-unroll": [*SMALL, "--unroll_length=200"],
    "10x-batch": [*SMALL, "--batch_size=160"],
}
# The peers step EnvPool's CartPole, so that is the one to compare.
CARTPOLES = {"envpool": "envpool:CartPole-v1", "gym": "gym:CartPole-v1", "toy": "cartpole"}
# Each system's settings, and the fastest of them for each model, as --tune found on two cores.
PONG_SETTINGS = {
    "springbok": list(SIZES),
    "sample_factory": ["serial", "async-1x32", "async-2x16"],
    "rllib": ["0x32", "1x32", "1x32-threads", "2x16"],
}
CARTPOLE_SETTINGS = {
    "springbok": list(CARTPOLES),
    "sample_factory": ["serial-1024", "async-1x1024", "async-2x512"],
    "pufferlib": ["1024x8192x2", "1024x8192x1", "4096x8192x2", "4096x32768x2"],
}
BEST = {
    "springbok": {"nature": "default", "deep": "default", "mlp": "envpool"},
    "sample_factory": {"nature": "serial", "deep": "serial", "mlp": "async-1x1024"},
    "rllib": {"nature": "2x16", "deep": "1x32-threads"},
    "pufferlib": {"mlp": "1024x8192x2"},
}
PATIENCE_SECONDS = 180


@dataclass
class Result:
    frames_per_second: float
    peak_bytes: int


def command_for(
    args: argparse.Namespace, system: str, case: Case, setting: str, folder: Path
) -> list[str]:
    if system != "springbok":
        script = f"{ROOT}/bench/peers/run_{system}.py"
        python = getattr(args, f"{system}_python")
        return [python, script, str(folder), case.model, setting, case.precision]
    if case.model == "mlp":
        flags = [f"--flagfile={ROOT}/configs/fast.flags", f"--level_name={CARTPOLES[setting]}"]
        flags += ["--total_environment_frames=1e10", f"--python={sys.executable}"]
    else:
        flags = [f"--flagfile={ROOT}/configs/atari_paper.flags", f"--model={case.model}"]
        flags += [*SIZES[setting], f"--use_lstm={case.model == 'deep'}"]
    return [f"{ROOT}/build/bin/springbok", *flags, f"--logdir={folder}/run"]


def systems_for(args: argparse.Namespace, case: str) -> list[str]:
    return [system for system in ["springbok", *CASES[case].peers] if system in args.systems]


def isolated(command: list[str]) -> list[str]:
    """Ray listens on every interface, so it gets a network of its own where that is allowed."""
    wrapper = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    with contextlib.suppress(OSError):
        if subprocess.run([*wrapper, "true"], capture_output=True).returncode == 0:
            return wrapper + command
    return command


def frames_learnt(folder: Path, log: str) -> int:
    metrics = folder / "run/metrics.jsonl"
    text = metrics.read_text() if metrics.exists() else log
    counts = re.findall(r'^(?:learnt |\{"frames":)(\d+)[,\n]', text, re.MULTILINE)
    return int(counts[-1]) if counts else 0


def family(parent: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.NoSuchProcess):
        return [parent, *parent.children(recursive=True)]
    return []


def memory_of(parent: psutil.Process) -> int:
    """Proportional set size: pages that processes share count once."""
    total = 0
    for process in family(parent):
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


@contextlib.contextmanager
def running(command: list[str], folder: Path, env: dict[str, str]) -> Iterator[psutil.Popen]:
    with (folder / "log").open("w") as log:
        parent = psutil.Popen(
            isolated(command),
            cwd=folder,
            env={**os.environ, **OFFLINE, **env},
            stdout=log,
            stderr=log,
        )
    try:
        yield parent
    finally:
        processes = family(parent)
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=2)


def measure(args: argparse.Namespace, system: str, case: str, setting: str) -> Result:
    """Times from the second report of progress to the first one that is --seconds later."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = command_for(args, system, CASES[case], setting, folder)
        with running(command, folder, CASES[case].limits) as parent:
            marks = [(time.monotonic(), 0)]
            peak, weighed_at = 0, 0.0
            while len(marks) < 4 or marks[-1][0] - marks[2][0] < args.seconds:
                time.sleep(0.05)
                now = time.monotonic()
                log = (folder / "log").read_text(errors="replace")
                if (frames := frames_learnt(folder, log)) > marks[-1][1]:
                    marks.append((now, frames))
                if len(marks) > 1 and now - weighed_at > 2:
                    peak, weighed_at = max(peak, memory_of(parent)), now
                died = parent.poll() is not None or "Traceback" in log
                if died or now - marks[-1][0] > PATIENCE_SECONDS:
                    sys.exit(f"{log[-3000:]}\n{system} ({setting}) stopped making progress")
    (start, first), (end, last) = marks[2], marks[-1]
    result = Result((last - first) / (end - start), peak)
    figures = f"{result.frames_per_second:.0f} frames/s, {peak / 1e6:.0f} MB"
    print(f"{case} {system} ({setting}): {figures}", file=sys.stderr)
    return result


def compare(args: argparse.Namespace, case: str) -> dict[str, Result]:
    results: dict[str, list[Result]] = {system: [] for system in systems_for(args, case)}
    for _ in range(args.repeats):
        for system, runs in results.items():
            setting = BEST[system][CASES[case].model]
            runs.append(measure(args, system, case, setting))
    return {
        system: Result(
            statistics.median(run.frames_per_second for run in runs),
            max(run.peak_bytes for run in runs),
        )
        for system, runs in results.items()
    }


def print_table(table: dict[str, dict[str, Result]]) -> None:
    print(f"{'case':19}{'system':16}{'frames/s':>10}{'ours/theirs':>13}{'peak MB':>9}")
    for case, results in table.items():
        ours = results.get("springbok")
        for system, result in results.items():
            ratio = f"{ours.frames_per_second / result.frames_per_second:.2f}" if ours else "-"
            speed, memory = result.frames_per_second, result.peak_bytes / 1e6
            print(f"{case:19}{system:16}{speed:10.0f}{ratio:>13}{memory:9.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/compare", description=__doc__)
    for peer in ["sample-factory", "rllib", "pufferlib"]:
        parser.add_argument(f"--{peer}-python", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--systems", nargs="+", choices=BEST, default=list(BEST))
    parser.add_argument("--repeats", type=int, choices=range(1, 100), metavar="N", default=3)
    parser.add_argument("--seconds", type=float, default=20, help="timed in each run")
    parser.add_argument("--tune", action="store_true", help="runs every setting once instead")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that the runs are ended too.
    if args.tune:
        for case in args.cases:
            settings = CARTPOLE_SETTINGS if CASES[case].model == "mlp" else PONG_SETTINGS
            for system in systems_for(args, case):
                for setting in settings[system]:
                    measure(args, system, case, setting)
        return
    table = {case: compare(args, case) for case in args.cases}
    if args.json:
        print(json.dumps(table, default=vars))
    else:
        print_table(table)


if __name__ == "__main__":
    main()
