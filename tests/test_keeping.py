"""Nothing that a run has learnt or logged is lost."""

import json
import os
import shutil
import signal
import subprocess

import psutil
import pytest
from conftest import CATCH, ENDLESS, ROOT, checkpoints, rows, wait_for
from pages import Page
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

SELDOM = [CATCH, ENDLESS, "--checkpoint_secs=1e6", "--num_actors=1"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_damaged_lines_cost_a_resume_no_good_row(springbok):
    shutil.copytree(ROOT / "tests/data/format1", springbok.logdir)
    damaged = {}
    for name in ["episodes.jsonl", "metrics.jsonl"]:
        first, *rest = (springbok.logdir / name).read_bytes().splitlines(keepends=True)
        damaged[name] = b"".join([first, b'\n{"frames":1,"sec\n\0\xff\n', *rest])
        (springbok.logdir / name).write_bytes(damaged[name])
    springbok.train("--total_environment_frames=161600").wait()
    for name, before in damaged.items():
        after = (springbok.logdir / name).read_bytes()
        assert after.startswith(before) and json.loads(after[len(before) :].splitlines()[0])
    assert "episodes.jsonl has 2 damaged lines" in springbok.run("report", "run").err


def test_a_report_on_a_long_log_says_so_and_can_be_stopped(springbok):
    shutil.copytree(ROOT / "tests/data/format1", springbok.logdir)
    # 5 GB of holes, with a line's end in each megabyte.
    with (springbok.logdir / "episodes.jsonl").open("r+b") as log:
        for megabyte in range(1, 5000):
            os.pwrite(log.fileno(), b"\n", megabyte << 20)
    job = springbok.start("report", "run")
    wait_for(lambda: "reading run/episodes.jsonl" in job.out, "a word")
    job.process.terminate()
    job.wait(143)
    assert not (springbok.logdir / "report.html").exists()


def test_running_out_of_memory_saves_and_names_the_replay_buffer(springbok):
    job = springbok.train(*SELDOM, "--replay_fraction=0.1", "--replay_capacity=1e6")
    wait_for(lambda: springbok.episodes() and springbok.episodes()[-1]["frames"] > 5000, "updates")
    limit = job.process.memory_info().data
    job.process.rlimit(psutil.RLIMIT_DATA, (limit, limit))
    error = job.wait(1).err
    assert "ran out of memory" in error and "--replay_capacity" in error
    assert "--batch_size" not in error
    assert springbok.saved() >= springbok.episodes()[-1]["frames"] > 5000


def test_a_schedulers_notice_saves(springbok):
    job = springbok.train(*SELDOM)
    wait_for(lambda: any(row["frames"] for row in springbok.episodes()), "an update")
    job.process.send_signal(signal.SIGUSR1)
    job.wait(128 + signal.SIGUSR1)
    assert springbok.saved() == springbok.metrics()[-1]["frames"] > 0


def test_no_output_replaces_what_a_run_needs(springbok):
    springbok.train(CATCH, "--total_environment_frames=1600").wait()
    springbok.run("keygen", "key")
    shutil.copy(springbok.logdir / "best.safetensors", springbok.folder / "policy.safetensors")
    (springbok.folder / "link").symlink_to("run/checkpoints")
    os.mkfifo(springbok.folder / "pipe")
    before = contents(springbok.logdir)
    commands = [
        ["export", "run", "--output=run/best.safetensors"],
        ["export", "run", "--output=link/9999.safetensors"],
        ["export", "run", "--output=key"],
        ["export", "--checkpoint=policy.safetensors"],
        ["report", "run", "--output=link/../metrics.jsonl"],
        ["report", "run", "--output=pipe"],
        ["--mode=test", "--logdir=run", "--output=run/config.flags"],
        ["--mode=test", "--logdir=run", "--output=nowhere/test.json"],
    ]
    for job in [springbok.start(*command) for command in commands]:
        assert "name another file" in job.wait(2).err
    assert contents(springbok.logdir) == before
    for _ in range(2):
        springbok.run("export", "run", "--output=run/mine.safetensors")


def test_a_folder_is_held_without_flock_until_its_run_dies(springbok):
    first = springbok.train(*SELDOM)
    springbok.wait_for_actors(1)
    (springbok.logdir / ".lock").unlink()  # As if the lock held on one machine only.
    second = springbok.train().wait(2)
    assert "in use by another run" in second.err and second.out.startswith("waiting up to 10")
    assert json.loads(springbok.run("status", "run", "--json").out)["running"]
    first.process.kill()
    first.wait(-signal.SIGKILL)
    assert springbok.train("--total_environment_frames=160").wait().out.startswith("resuming")


def test_a_run_whose_folder_was_made_again_stays_out_of_it(springbok):
    first = springbok.train(*SELDOM, "--seed=7")
    wait_for(lambda: any(row["frames"] for row in springbok.episodes()), "an update")
    first.process.suspend()
    learnt = springbok.episodes()[-1]["frames"]
    shutil.rmtree(springbok.logdir)
    springbok.train("--level_name=tmaze", "--total_environment_frames=160").wait()
    before = contents(springbok.logdir)
    first.process.resume()
    assert "was deleted, moved or taken by another run" in first.wait(1).err
    assert contents(springbok.logdir) == before
    [rescued] = springbok.folder.glob("*-run-rescued")
    [frames] = checkpoints(rescued)
    assert frames >= learnt and f"warning: saved this run in {rescued}" in first.err
    springbok.run(f"--logdir={rescued}", f"--total_environment_frames={frames + 160}")
    assert rows(rescued / "starts.jsonl")[-1]["settings"]["seed"] == "7"


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_paths_need_not_be_utf8(springbok):
    odd = os.fsdecode(b"caf\xe9")
    compile_plugin = [
        "cc",
        "-shared",
        "-fPIC",
        f"-I{ROOT}/envs",
        ROOT / "examples/plugin/corridor.c",
    ]
    subprocess.run([*compile_plugin, "-o", springbok.folder / f"{odd}.so"], check=True)
    level = f"--level_name=plugin:{odd}.so"
    springbok.logdir = springbok.folder / odd
    for frames in [1000, 2000]:
        springbok.train(level, f"--total_environment_frames={frames}", "--num_actors=1").wait()
    name = "plugin:caf\ufffd.so"
    assert {row["level"] for row in springbok.episodes()} == {name}
    assert json.loads(springbok.train(level, "--mode=test", "--json").wait().out)["levels"][name]
    springbok.run("export", odd, level)
    springbok.run("report", odd)
    assert name in Page(springbok.logdir / "report.html").words
    for frames in [100, 1000]:
        springbok.run(
            level, f"--init_from={odd}", "--logdir=new", f"--total_environment_frames={frames}"
        )
    board = EventAccumulator(str(springbok.folder / "new")).Reload()
    assert board.Scalars(f"{name}/episode_return")
