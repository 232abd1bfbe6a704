"""--deterministic, and the checkpoints of earlier releases."""

import json
import os
import random
import shutil
import time

import numpy as np
import pytest
from conftest import ACTOR, CATCH, LEARNER, ROOT, read_checkpoint
from faults import pause

ONE_CORE = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]


def weights(springbok):
    tensors, _ = read_checkpoint(springbok.logdir / f"checkpoints/{springbok.saved()}.safetensors")
    shutil.rmtree(springbok.logdir)
    return b"".join(tensors[name].tobytes() for name in sorted(tensors))


@pytest.mark.parametrize(
    "flags",
    [
        "--level_name=catch --total_environment_frames=3e4 --replay_fraction=0.5 --popart",
        "--level_name=cartpole --total_environment_frames=2e4 --num_learners=2 --sync_every=2",
        "--level_name=pong --total_environment_frames=8e3 --batch_size=8 "
        "--use_lstm --normalize_input",
        "--level_name=reach --total_environment_frames=3e4 --loss=ppo --num_learners=2",
        "--level_name=tmaze --total_environment_frames=2e4 --loss=ppo --use_lstm",
        "--level_name=pong,boxing --total_environment_frames=3e3 --model=shallow --use_lstm "
        "--batch_size=4 --unroll_length=5 --envs_per_actor=2 "
        "--replay_fraction=0.5 --replay_bytes=2e5 --trust_region=0.01 --normalize_advantages",
    ],
)
def test_the_weights_do_not_depend_on_cores_or_timing(springbok, flags):
    flags = ["--deterministic", *flags.split()]
    springbok.train(*flags).wait()
    assert springbok.metrics()[-1]["max_policy_lag"] > 0, "acting and learning should overlap"
    expected = weights(springbok)

    job, chance = springbok.train(*flags, prefix=ONE_CORE), random.Random(1)
    for _ in range(30):
        for process in chance.sample(found := job.actors(), min(len(found), 1)):
            pause(process, chance.uniform(0, 0.1))
        time.sleep(0.03)
    job.wait()
    assert weights(springbok) == expected


def test_remote_actors_give_the_same_weights_and_another_seed_does_not(springbok, address):
    flags = [CATCH, "--deterministic", "--total_environment_frames=2e4", "--num_actors=3"]
    springbok.train(*flags).wait()
    expected = weights(springbok)
    learner = springbok.train(*flags, *LEARNER, address)
    for actor in [springbok.start(ACTOR, address, f"--task={task}") for task in (2, 0, 1)]:
        actor.wait()
    learner.wait()
    assert weights(springbok) == expected
    springbok.train(*flags, "--seed=2").wait()
    assert weights(springbok) != expected


def test_a_run_of_format_1_opens_and_resumes(springbok):
    shutil.copytree(ROOT / "tests/data/format1", springbok.logdir)
    frames, rows = springbok.saved(), springbok.metrics()
    springbok.train("--mode=test", "--test_num_episodes=200").wait()
    assert json.loads((springbok.logdir / "eval.json").read_text())["mean_return"] >= 0.9
    assert "resuming" in springbok.train(f"--total_environment_frames={frames + 3200}").wait().out
    assert springbok.metrics()[: len(rows)] == rows
    assert springbok.metrics()[-1]["updates"] == rows[-1]["updates"] + 20
    assert np.mean([row["return"] for row in springbok.episodes()[-100:]]) >= 0.9
    springbok.run(f"--flagfile={ROOT}/tests/data/format1/config.flags", "--dry_run")
