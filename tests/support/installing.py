"""For tests of an installed Springbok."""

import contextlib
import subprocess
from pathlib import Path

from conftest import ROOT, rows
from namespaces import namespace, run_in

PONG = ["--flagfile=configs/pong.flags", "--total_environment_frames=1e4"]


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr


def from_scripts(call):
    command = ["bash", "-c", f"source scripts/common.sh; {call}"]
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


@contextlib.contextmanager
def toolchain_hidden():
    """The prefix of a command that sees no toolchain, no checkout and no network."""
    cache = Path(from_scripts('echo "$cache"'))
    hidden = [path for kind in ["toolchain", "torch", "roms"] for path in cache.glob(f"{kind}-*")]
    with namespace("--mount", "--net") as (_, prefix):
        run_in(prefix, "ip link set lo up")
        for folder in filter(Path.is_dir, [*hidden, ROOT]):
            subprocess.check_call([*prefix, "mount", "-t", "tmpfs", "empty", folder], cwd="/")
        yield [f"/usr/bin/{prefix[0]}", *prefix[1:]]


def assert_trains_pong(program, folder, env, *flags):
    with toolchain_hidden() as hidden:
        run(*hidden, program, *PONG, "--logdir=pong", *flags, cwd=folder, env=env)
    assert rows(folder / "pong/metrics.jsonl")[-1]["updates"] > 10
