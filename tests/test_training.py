"""Whole runs, through real actor processes, and what they leave behind."""

import itertools
import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest
from conftest import CATCH, ENDLESS, PATIENCE, PROGRAM, ROOT, checkpoints
from safetensors import safe_open
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


@pytest.mark.parametrize(
    "flag", ["--seed=1", "--seed=2", "--inference=learner", "--replay_fraction=0.5"]
)
def test_catch_is_learnt_and_the_test_mode_confirms_it(springbok, flag):
    springbok.run(f"--flagfile={ROOT}/configs/catch.flags", flag)
    [springbok.logdir] = (springbok.folder / "runs").iterdir()
    assert springbok.metrics()[-1]["episode_return"] >= 0.9
    assert np.mean([row["return"] for row in springbok.episodes()[:200]]) < 0

    springbok.run("--mode=test", "--test_num_episodes=200")
    result = json.loads((springbok.logdir / "eval.json").read_text())
    returns = result["levels"]["catch"]["returns"]
    assert len(returns) == 200
    assert result["mean_return"] == pytest.approx(np.mean(returns))
    assert result["mean_return"] >= 0.9


def test_cartpole_is_learnt_through_truncations(springbok):
    springbok.train("--level_name=cartpole").wait()
    returns = [row["return"] for row in springbok.episodes()]
    assert np.convolve(returns, np.ones(100) / 100, "valid").max() >= 400
    assert max(row["length"] for row in springbok.episodes()) == 500


def test_a_convolutional_model_with_an_lstm_learns_catch(springbok):
    springbok.train(CATCH, "--model=shallow", "--use_lstm", "--total_environment_frames=2e5").wait()
    assert springbok.metrics()[-1]["episode_return"] >= 0.3  # Chance is -0.6.


@pytest.mark.parametrize("model", ["shallow", "nature", "deep", "mlp"])
@pytest.mark.parametrize("inference", ["actor", "learner"])
def test_pong_at_learning_rate_zero_is_on_policy(springbok, model, inference):
    flags = [f"--model={model}", "--use_lstm", "--learning_rate=0", "--precision=float32"]
    sizes = ["--batch_size=4", "--unroll_length=5", "--total_environment_frames=800"]
    springbok.train(*flags, *sizes, "--max_episode_frames=70", f"--inference={inference}").wait()
    gaps = [row["max_abs_log_rho"] for row in springbok.metrics()]
    assert max(gap for gap in gaps if gap is not None) <= 1e-5
    assert springbok.episodes()


def test_the_run_directory(springbok):
    flags = ["--unroll_length=20", "--batch_size=8", "--num_action_repeats=4", "--num_actors=2"]
    job = springbok.train(CATCH, *flags, "--total_environment_frames=6400").wait()
    assert re.search(r"learner: cpu, (bfloat16|float32), SIMD kernels|learner: cuda", job.out)
    assert "\r" not in job.out
    assert job.err == ""

    last = springbok.metrics()[-1]
    assert (last["frames"], last["steps"], last["updates"]) == (6400, 1600, 10)
    assert last["learning_rate"] == 0
    for key in ["seconds", "frames_per_second", "policy_lag", "total_loss", "learner_wait_share"]:
        assert isinstance(last[key], float), key
    episodes = springbok.episodes()
    assert set(episodes[0]) == {"frames", "seconds", "level", "actor", "seed", "return", "length"}
    assert {(row["level"], row["length"]) for row in episodes} == {("catch", 3)}
    returns = [row["return"] for row in episodes]
    assert last["episode_return"] == pytest.approx(np.mean(returns[-100:]))

    board = EventAccumulator(str(springbok.logdir), size_guidance={"scalars": 0}).Reload()
    counts = sorted({0, *(row["episodes"] for row in springbok.metrics())})
    means = [np.mean(returns[first:end]) for first, end in itertools.pairwise(counts)]
    assert [event.value for event in board.Scalars("catch/episode_return")] == pytest.approx(means)
    assert {event.value for event in board.Scalars("catch/episode_frames")} == {12}
    assert board.Scalars("total_loss")[-1].step == 6400

    with safe_open(springbok.logdir / "checkpoints/6400.safetensors", "numpy") as file:
        assert file.metadata()["format_version"] == "1"
        assert json.loads(file.metadata()["settings"])["batch_size"] == "8"
        assert file.get_tensor("weights/policy.weight").shape == (3, 132)
        assert file.get_tensor("mean_square/value.bias").shape == (1,)

    config = springbok.logdir / "config.flags"
    springbok.run(f"--flagfile={config}", "--logdir=again")
    assert (springbok.folder / "again/config.flags").read_text() == config.read_text()


def test_no_finished_game_is_null_and_not_nan(springbok):
    springbok.train("--batch_size=2", "--total_environment_frames=160").wait()
    assert springbok.metrics()[-1]["episode_return"] is None


def test_the_same_logdir_resumes_with_its_settings_and_new_seeds(springbok):
    springbok.train(CATCH, "--total_environment_frames=2e5", "--batch_size=8").wait()
    first = springbok.episodes()
    assert "already learnt" in springbok.train("--seed=77").wait().out
    assert "--seed=1\n" in (springbok.logdir / "config.flags").read_text()
    assert "resuming" in springbok.train("--total_environment_frames=208000").wait().out

    assert springbok.metrics()[-1]["updates"] == 2600
    assert checkpoints(springbok.logdir) == [200000, 208000]
    later = springbok.episodes()[len(first) :]
    assert np.mean([row["return"] for row in later[:100]]) > 0.5
    assert later[0]["seconds"] >= first[-1]["seconds"]
    assert not {row["seed"] for row in first} & {row["seed"] for row in later}


def test_seeds_one_and_two_share_no_environment(springbok):
    seeds = []
    for seed in [1, 2]:
        springbok.logdir = springbok.folder / f"seed {seed} é"
        job = springbok.train(
            CATCH, ENDLESS, f"--seed={seed}", "--num_actors=4", "--envs_per_actor=2"
        )
        springbok.wait_for_actors(4)
        job.process.terminate()
        job.process.wait(PATIENCE)
        seeds += {row["seed"] for row in springbok.episodes()}
    assert len(seeds) == len(set(seeds)) == 16


def test_a_terminal_gets_one_live_line(tmp_path):
    screen, terminal = pty.openpty()
    with subprocess.Popen([PROGRAM, CATCH, ENDLESS], cwd=tmp_path, stdout=terminal) as job:
        os.close(terminal)
        shown = b""
        while not re.search(rb"\r\x1b\[K +0% .* return .* frames/s .* left", shown):
            shown += os.read(screen, 4096)
        job.terminate()
    os.close(screen)
    assert shown.count(b"\n") == 4


def test_bench_reports_the_floor_and_a_run(springbok):
    job = springbok.run("bench", "--json", "--bench_secs=0.5", "--batch_size=4")
    result = json.loads(job.out)
    step_us = result["emulator_us"] + 1000 * result["mflop_per_step"] / result["matrix_gflops"]
    assert result["floor_frames_per_second"] == pytest.approx(result["cores"] * 4e6 / step_us)
    assert result["frames_per_second"] > 0
    assert result["wire_bytes_per_step"] < result["stacked_bytes_per_step"] / 20
    assert not (springbok.folder / "runs").exists()


def test_the_readmes_training_commands_are_accepted(springbok):
    lines = re.findall(
        r"^    scripts/run (--(?:flagfile|level_name)=[^#]*)",
        (ROOT / "README.md").read_text(),
        re.M,
    )
    assert len(lines) >= 5
    for line in lines:
        assert "learner 0: on" in springbok.run(*line.split(), "--dry_run").out
