"""Memory, and several levels in one run."""

import json

import gymnasium
import numpy as np
import pytest
from conftest import ACTOR, BUILD, ENDLESS, LEARNER, ROOT, wait_for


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


def test_one_actor_plays_all_of_atari57_whatever_the_learner_assumed(springbok, address):
    flags = ["--level_name=atari57", "--model=shallow", "--max_episode_frames=100"]
    springbok.train(*LEARNER, address, *flags, "--num_actors=8", ENDLESS)
    springbok.start(ACTOR, address)
    wait_for(lambda: len({row["level"] for row in springbok.episodes()}) == 57, "every game")


def test_the_level_of_an_actor_that_never_comes_is_learnt_by_another(springbok, address):
    flags = [f"--flagfile={ROOT}/configs/popart.flags", "--num_actors=2", "--envs_per_actor=1"]
    learner = springbok.train(*LEARNER, address, *flags, "--total_environment_frames=1.5e5")
    springbok.start(ACTOR, address, "--task=0")
    learner.wait()
    levels = evaluate(springbok, "--test_num_episodes=200")["levels"]
    assert levels["lookup"]["mean_return"] >= 0.8
    assert levels["lookup_x1000"]["mean_return"] >= 800


def test_a_slow_actors_unrolls_are_kept_and_others_take_up_its_level(springbok, address):
    flags = ["--level_name=lookup,lookup_x1000", "--num_actors=2", "--envs_per_actor=1", ENDLESS]
    springbok.train(*LEARNER, address, *flags, "--batch_size=1")
    slow = springbok.start(ACTOR, address, "--task=1")
    springbok.wait_for_actors(1)
    springbok.start(ACTOR, address, "--task=0")
    springbok.wait_for_actors(2)
    slow.process.suspend()
    # The log lags behind, and by then has all that the slow actor had sent.
    wait_for(lambda: {row["actor"] for row in springbok.episodes()[-1000:]} == {0}, "the other")
    before = len(springbok.episodes())

    def since():
        return {(row["actor"], row["level"]) for row in springbok.episodes()[before:]}

    wait_for(lambda: since() == {(0, "lookup"), (0, "lookup_x1000")}, "one to play both levels")
    updates = wait_for(springbok.metrics, "a row of metrics")[-1]["updates"]
    wait_for(lambda: springbok.metrics()[-1]["updates"] > updates + 300, "a long lag")
    slow.process.resume()
    wait_for(lambda: any(actor == 1 for actor, _ in since()), "the slow actor's games")
    rows = len(springbok.metrics())
    wait_for(lambda: len(springbok.metrics()) > rows, "its unrolls to be counted")
    assert springbok.metrics()[-1]["stale_unrolls"] == 0


def test_gymnasium_levels_take_turns_and_each_that_is_left_is_closed(springbok, address):
    (springbok.folder / "counted.py").write_text(
        "import gymnasium\n"
        "from gymnasium.envs.classic_control import CartPoleEnv\n"
        "class Counted(CartPoleEnv):\n"
        "    open = 0\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "        Counted.open += 1\n"
        "        assert Counted.open <= 3\n"
        "    def close(self):\n"
        "        Counted.open -= 1\n"
        "for name in 'ABC':\n"
        "    gymnasium.register(name + '-v0', Counted, max_episode_steps=50)\n"
    )
    levels = "--level_name=" + ",".join(f"gym:counted:{name}-v0" for name in "ABC")
    learner = springbok.train(*LEARNER, address, levels, "--total_environment_frames=2e4")
    springbok.start(ACTOR, address, levels, "--envs_per_actor=2").wait()
    learner.wait()
    games = {(row["level"], row["seed"]) for row in springbok.episodes()}
    assert len(games) > 5 and len({level for level, _ in games}) == 3
