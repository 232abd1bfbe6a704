"""Memory, and several levels in one run."""

import json

import gymnasium
import numpy as np
import pytest
from conftest import BUILD, ROOT


def evaluate(springbok, *flags):
    springbok.train("--mode=test", *flags).wait()
    return json.loads((springbok.logdir / "eval.json").read_text())


@pytest.mark.parametrize("lstm", [True, False])
def test_only_an_lstm_solves_the_maze(springbok, lstm):
    springbok.train(f"--flagfile={ROOT}/configs/tmaze.flags", f"--use_lstm={lstm}").wait()
    mean = evaluate(springbok, "--test_num_episodes=1000")["mean_return"]
    assert mean >= 0.9 if lstm else abs(mean) < 0.15


@pytest.mark.parametrize("popart", [True, False])
def test_only_popart_learns_a_task_beside_one_with_1000_times_its_rewards(springbok, popart):
    springbok.train(f"--flagfile={ROOT}/configs/popart.flags", f"--popart={popart}").wait()
    levels = evaluate(springbok, "--test_num_episodes=200")["levels"]
    small = levels["lookup"]["mean_return"]
    assert small >= 0.9 if popart else small < 0.3  # Chance is -0.5.
    if popart:
        assert levels["lookup_x1000"]["mean_return"] >= 900
        assert evaluate(springbok, "--level_name=lookup")["mean_return"] >= 0.8
        assert json.loads((springbok.logdir / "eval.previous.json").read_text())["levels"] == levels


def test_atari57_on_two_actors(springbok):
    flags = ["--model=shallow", "--max_episode_frames=100", "--num_actors=2"]
    flags += ["--deterministic"]  # Or one actor could end the run before the other has its ROMs.
    springbok.train("--level_name=atari57", *flags, "--total_environment_frames=4e4").wait()
    assert len({row["level"] for row in springbok.episodes()}) == 57
    last = springbok.metrics()[-1]
    assert last["atari57/partial"] == 0
    assert last["atari57/training_median"] < 10

    result = evaluate(springbok, "--level_name=pong,boxing,tennis", "--test_num_episodes=1")
    assert result["levels"]["pong"]["human_normalized"] == pytest.approx(100 * 20.7 / 35.3)
    scores = [level["human_normalized"] for level in result["levels"].values()]
    assert result["scores"] == pytest.approx({"median": np.median(scores), "mean": np.mean(scores)})


def test_atari57_with_two_roms_is_refused(springbok):
    for game in ["alien", "amidar"]:
        (springbok.folder / f"{game}.bin").symlink_to(BUILD / f"share/roms/{game}.bin")
    error = springbok.train("--level_name=atari57", "--rom_path=.").wait(2).err
    assert "assault cannot load" in error and not springbok.logdir.exists()


def test_pong_v4_skips_as_many_frames_as_gymnasiums(springbok):
    flags = ["--model=mlp", "--max_episode_frames=60", "--noop_max=0", "--num_actors=1"]
    flags += ["--envs_per_actor=2", "--batch_size=2", "--total_environment_frames=6000"]
    springbok.train("--level_name=Pong-v4", *flags).wait()
    ours = [row["length"] for row in springbok.episodes()]
    env, theirs = gymnasium.make("ale_py:Pong-v4", max_num_frames_per_episode=60), []
    for _ in range(100):
        env.reset(seed=None if theirs else 1)
        theirs.append(next(steps for steps in range(1, 99) if env.step(0)[3]))
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=1)
    assert np.std(ours) == pytest.approx(np.std(theirs), abs=0.6)
    assert springbok.metrics()[-1]["frames"] == 3 * springbok.metrics()[-1]["steps"]


def test_levels_with_two_specs_are_refused(springbok):
    for levels in [
        ["--level_name=tmaze,cartpole"],
        ["--level_name=pong,boxing", "--nofull_action_space"],
    ]:
        assert "must have one spec" in springbok.train(*levels).wait(2).err
        assert not springbok.logdir.exists()
