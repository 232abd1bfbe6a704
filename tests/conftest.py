"""Fixtures that run the real program. Every process that a test starts is ended by its id."""

import contextlib
import ctypes
import functools
import json
import os
import re
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SPRINGBOK_BUILD_DIR", ROOT / "build"))
PROGRAM = BUILD / "bin" / "springbok"
# Loaded before NumPy, which would bring in the system's older C++ library.
ATARI_MODULE = ctypes.CDLL(ROOT / "build" / "lib" / "libspringbok_atari.so")
# Only a hang reaches this; no test depends on how fast the machine is.
PATIENCE = int(os.environ.get("SPRINGBOK_TEST_PATIENCE", 180))
# Below those that the program or the kernel chooses. Each of pytest's workers has its own.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
PORTS = (port for port in range(10000 + os.getpid() % 3000, 15000) if port % WORKERS == WORKER)

CATCH = "--level_name=catch"
ENDLESS = "--total_environment_frames=1e12"
LEARN_CATCH = f"--flagfile={ROOT}/configs/catch.flags"
LEARNER = ["--job_name=learner", "--task=0"]
ACTOR = "--job_name=actor"
OWN_ENVS = {"PYTHONPATH": str(ROOT / "tests/support")}


@functools.cache
def gpus():
    listing = subprocess.run("nvidia-smi -L", shell=True, capture_output=True, text=True).stdout
    return sum(line.startswith("GPU ") for line in listing.splitlines())


def device_for(learners):
    """Each learner needs a GPU of its own."""
    return ["--device=cpu"] if 1 < learners > gpus() else []


def with_device(flags):
    """A run of several learners takes the CPU on a machine that has too few GPUs for them."""
    words = " ".join(map(str, flags))
    if "--dry_run" in words or "--device" in words:
        return flags
    counts = re.findall(r"--num_learners=(\d+)", words)
    return [
        *flags,
        *device_for(int(counts[-1]) if counts else 2 if "--workers_csv" in words else 1),
    ]


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def rows(path):
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line, parse_constant=pytest.fail) for line in lines if line.endswith("\n")]


def checkpoints(logdir):
    return sorted(int(path.stem) for path in logdir.glob("checkpoints/*.safetensors"))


def read_checkpoint(path):
    """Its tensors and its counters."""
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:
        names = file.keys()
        return {n: file.get_tensor(n) for n in names}, json.loads(file.metadata()["counters"])


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Job:
    def __init__(self, flags, folder, number, env, prefix):
        self.out_path = folder / f"job{number}.out"
        self.err_path = folder / f"job{number}.err"
        with self.out_path.open("w") as out, self.err_path.open("w") as err:
            self.process = psutil.Popen(
                [*prefix, PROGRAM, *with_device(flags)],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env={**os.environ, **env},
                start_new_session=True,
            )

    @property
    def out(self):
        return self.out_path.read_text(errors="replace")

    @property
    def err(self):
        return self.err_path.read_text(errors="replace")

    def wait(self, status=0, patience=PATIENCE):
        assert self.process.wait(patience) == status, self.err
        return self

    def actors(self):
        return self.children("--job_name=actor")

    def children(self, *words):
        """At any depth, those with all these words in their command."""
        found = []
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in self.process.children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    if set(words) <= set(child.cmdline()):
                        found.append(child)
        return found

    def other_learners(self):
        return [child for child in self.process.children() if child not in self.actors()]


class Springbok:
    def __init__(self, folder):
        self.folder = folder
        self.logdir = folder / "run"
        self.jobs = []

    def start(self, *flags, env=None, prefix=()):
        self.jobs.append(Job(flags, self.folder, len(self.jobs), env or {}, prefix))
        return self.jobs[-1]

    def run(self, *flags, status=0, **options):
        return self.start(*flags, **options).wait(status)

    def train(self, *flags, **options):
        return self.start(f"--logdir={self.logdir}", *flags, **options)

    def saved(self):
        """The frames of the newest checkpoint."""
        return max([0, *checkpoints(self.logdir)])

    def status(self, *flags, **options):
        """A row of metrics from the learner itself, once it has one."""

        def ask():
            job = self.start("status", "--json", "--peer_timeout_secs=60", *flags, **options).wait()
            return (row := json.loads(job.out.splitlines()[-1])).get("frames") is not None and row

        return wait_for(ask, "a status")

    def assert_learnt_catch(self):
        assert self.metrics()[-1]["episode_return"] >= 0.9
        assert checkpoints(self.logdir)[-1] == self.metrics()[-1]["frames"]

    def metrics(self):
        return rows(self.logdir / "metrics.jsonl")

    def episodes(self):
        return rows(self.logdir / "episodes.jsonl")

    def wait_for_actors(self, count):
        """Until this many actors have finished a game."""
        wait_for(lambda: len({row["actor"] for row in self.episodes()}) >= count, "episodes")


@pytest.fixture
def springbok(tmp_path):
    runner = Springbok(tmp_path)
    yield runner
    for job in runner.jobs:
        if job.process.poll() is None:
            job.process.kill()
            job.process.wait()
    for job in runner.jobs:
        assert "Sanitizer" not in job.err and "runtime error" not in job.err, job.err


def free_port():
    """A loopback port that was free a moment ago, and another each time."""
    for port in PORTS:
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port


@pytest.fixture
def address():
    return f"--learner_address=127.0.0.1:{free_port()}"


@pytest.fixture
def in_python(tmp_path, monkeypatch):
    """For the Python package, here and in the Pythons that the test starts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPRINGBOK_PROGRAM", str(PROGRAM))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
