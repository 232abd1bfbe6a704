"""The replay buffer's budget, its trust region and its refilling, in whole runs."""

import numpy as np
from conftest import CATCH, LEARN_CATCH, OWN_ENVS, read_checkpoint
from safetensors import safe_open

REPLAY = ["--replay_fraction=0.875", "--trust_region=0.1"]


def test_catch_is_learnt_inside_a_trust_region(springbok):
    flags = ["--replay_bytes=1e8", "--total_environment_frames=3e4", "--deterministic"]
    springbok.train(LEARN_CATCH, *REPLAY, *flags).wait()
    springbok.assert_learnt_catch()
    last = springbok.metrics()[-1]
    assert 0.05 < last["trusted_share"] < 0.99
    assert last["replay_unrolls"] > 1000, "a budget should lift the usual capacity"


def test_images_that_do_not_compress_stay_within_the_budget(springbok):
    flags = ["--level_name=gym:own_envs:Noise-v0", "--loss=vtrace", "--unroll_length=4"]
    flags += ["--batch_size=4", "--replay_fraction=0.5", "--total_environment_frames=2000"]
    job = springbok.train(*flags, "--replay_bytes=2e5", env=OWN_ENVS).wait()
    assert "the replay buffer has filled its 0.2 MB" in job.out
    assert 1e5 < springbok.metrics()[-1]["replay_bytes"] <= 2e5


def test_a_budget_that_cannot_work_is_refused_at_once(springbok):
    for budget, words in [("8", "one unroll may take"), ("1e15", "of memory")]:
        error = springbok.train(CATCH, *REPLAY, f"--replay_bytes={budget}").wait(2).err
        assert "--replay_bytes" in error and words in error
    assert not springbok.saved()


def test_two_learners_refill_after_a_resume_and_repeat_it_exactly(springbok):
    flags = [CATCH, *REPLAY, "--deterministic", "--num_learners=2", "--replay_refill=40"]
    ends = []
    for name in "ab":
        for frames in [4000, 8000]:
            springbok.run(*flags, f"--logdir={name}", f"--total_environment_frames={frames}")
        ends.append(springbok.folder / name / "checkpoints/8000.safetensors")
    (first, counters), (second, _) = map(read_checkpoint, ends)
    assert all(np.array_equal(first[name], second[name]) for name in first)
    with safe_open(ends[0], "numpy") as file:
        # 40 unrolls are 20 batches, of which half are learnt from.
        assert int(file.metadata()["optimizer_steps"]) == counters["updates"] - 10 == 190
