"""Gymnasium environments in the user's Python."""

import json
import signal
import sys

import gymnasium
import numpy as np
import pytest
from conftest import ACTOR, ENDLESS, LEARNER, OWN_ENVS, is_gone, wait_for
from springbok.actions import describe_actions
from springbok.observations import Frames

EVERYTHING = "--level_name=gym:own_envs:Everything-v0"


def best_mean(springbok, frames):
    returns = [row["return"] for row in springbok.episodes() if row["frames"] <= frames]
    return np.convolve(returns, np.ones(100) / 100, "valid").max()


@pytest.mark.parametrize(
    ("flag", "score", "frames"),
    [
        ("--level_name=gym:CartPole-v1", 475, 400_000),
        pytest.param("--level_name=gym:Acrobot-v1", -100, 400_000, marks=pytest.mark.long),
        pytest.param("--level_name=gym:Pendulum-v1", -200, 200_000, marks=pytest.mark.long),
        pytest.param("--flagfile=configs/minigrid.flags", 0.9, 400_000, marks=pytest.mark.long),
    ],
)
def test_defaults_and_flagfiles_learn(springbok, flag, score, frames):
    springbok.train(flag, "--deterministic").wait(patience=900)
    assert best_mean(springbok, frames) >= score


def test_dict_observations_and_masked_multidiscrete_actions_are_learnt(springbok):
    # Its rewards come at once, so a long horizon would only add noise.
    flags = ["--total_environment_frames=3e4", "--discounting=0.5"]
    job = springbok.train(EVERYTHING, *flags, env=OWN_ENVS).wait()
    assert job.err == "" and springbok.metrics()[-1]["episode_return"] >= 9


@pytest.mark.parametrize("masks", ["info", "method"])
def test_masks_come_from_info_or_a_method_too(springbok, masks):
    flags = [f"--env_options=masks={masks}", "--total_environment_frames=1000"]
    assert (
        springbok.train(EVERYTHING, *flags, f"--python={sys.executable}", env=OWN_ENVS).wait().err
        == ""
    )


@pytest.mark.parametrize("inference", ["actor", "learner"])
def test_box_actions_are_learnt_and_stay_learnt(springbok, inference):
    flags = ["--total_environment_frames=1.2e5", f"--inference={inference}"]
    springbok.train("--level_name=gym:own_envs:Aim-v0", *flags, env=OWN_ENVS).wait()
    assert springbok.metrics()[-1]["episode_return"] >= -0.5  # Chance is -3.


def test_a_stack_of_colour_frames_is_one_image():
    env = gymnasium.Env()
    env.observation_space = gymnasium.spaces.Box(0, 255, (2, 20, 24, 3), np.uint8, seed=1)
    stack = env.observation_space.sample()
    frames = Frames(env, describe_actions(gymnasium.spaces.Discrete(2))[0], stack, {})
    frames.write(stack, {})
    assert [spec["shape"] for spec in frames.specs] == [[20, 24, 6]]
    np.testing.assert_equal(frames.arrays[0][..., 3:], stack[1])


def test_the_bridge_keeps_gymnasiums_episodes(springbok):
    """With one action, an episode depends on the seed alone."""
    (springbok.folder / "mine.py").write_text(
        "import gymnasium as g\n"
        "g.register('Push-v0', lambda: g.wrappers.TransformAction("
        "g.make('CartPole-v1', max_episode_steps=9), lambda a: a, g.spaces.Discrete(1)))\n"
    )
    springbok.train("--level_name=gym:mine:Push-v0", "--total_environment_frames=2000").wait()
    games = {}
    for row in springbok.episodes():
        if row["seed"] not in games:
            games[row["seed"]] = gymnasium.make("CartPole-v1", max_episode_steps=9)
            games[row["seed"]].reset(seed=row["seed"] % 2**31)
        length = next(n for n in range(1, 99) if any(games[row["seed"]].step(0)[2:4]))
        games[row["seed"]].reset()
        assert row["length"] == row["return"] == length
    assert len({row["length"] for row in springbok.episodes()}) > 1


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("observations", 2, ["the observation space Sequence("]),
        ("actions", 2, ["the action space Text("]),
        ("heads", 2, ["the action space MultiBinary(65) has more than 64"]),
        ("make", 2, ["Traceback", 'own_envs.py", line', "KeyError: 'no such level'"]),
        ("step", 1, ["Traceback", "return 1 / 0", "ZeroDivisionError"]),
        ("nan", 1, ["observation is not finite"]),
        ("crash", 1, ["Python was ended by signal 6"]),
    ],
)
def test_faults_are_explained(springbok, fault, status, words):
    flags = [
        "--level_name=gym:own_envs:Faulty-v0",
        f"--env_options=fault={fault}",
        "--num_actors=1",
    ]
    error = springbok.train(*flags, env=OWN_ENVS).wait(status).err
    assert all(word in error for word in words), error


def test_unknown_names_and_pythons_are_explained(springbok):
    bare = springbok.folder / "bare"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    bare.chmod(0o755)
    for flags, words in [
        (["--level_name=gym:CartPol-v1"], "CartPole"),
        (["--level_name=gym:nowhere:X-v0"], "No module named 'nowhere'"),
        (["--level_name=Acrobot-v1"], "gym:Acrobot-v1"),
        (["--level_name=gym:CartPole-v1", "--python=nopython"], "is not a program"),
        (["--level_name=gym:CartPole-v1", "--python=./bare"], "-m pip install gymnasium"),
    ]:
        assert words in springbok.run(*flags, status=2).err


def test_a_module_is_imported_only_where_it_is_named(springbok, address):
    learner = springbok.train(
        *LEARNER, address, EVERYTHING, "--total_environment_frames=500", "--num_actors=1"
    )
    springbok.run(ACTOR, address, EVERYTHING, env=OWN_ENVS)
    learner.wait()
    learner = springbok.train(*LEARNER, address, ENDLESS)
    for flags in [[ACTOR, address], ["--mode=test", "--logdir=run"]]:
        assert f"add {EVERYTHING}" in springbok.run(*flags, status=2, env=OWN_ENVS).err
    springbok.run("--mode=test", "--logdir=run", EVERYTHING, env=OWN_ENVS)
    assert json.loads((springbok.logdir / "eval.json").read_text())["mean_return"] > 0


def test_no_python_outlives_the_run(springbok):
    job = springbok.train("--flagfile=configs/minigrid.flags", ENDLESS, "--num_actors=1")
    springbok.wait_for_actors(1)
    children = job.children()
    assert len(children) == 2
    job.process.kill()
    job.wait(-signal.SIGKILL)
    wait_for(lambda: all(map(is_gone, children)), "Python to go")
