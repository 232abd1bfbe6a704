"""Vector environments: Gymnasium's entry points, and EnvPool."""

import json
import sys

import gymnasium
import numpy as np
import pytest
from conftest import OWN_ENVS, ROOT, read_checkpoint
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from springbok.actions import describe_actions
from springbok.observations import Frames
from springbok.wire import CATEGORICAL, BadInput

GAMES = 5
SHORT = "--total_environment_frames=4000"
VECTOR_NOTE = "a vector environment"


def together(space, values):
    return concatenate(space, values, create_empty_array(space, len(values)))


def frames_for(space, actions, observation, info, games=()):
    env = gymnasium.Env()
    env.observation_space, env.action_space = space, actions
    frames = Frames(env, describe_actions(actions)[0], observation, info)
    frames.move_to(np.full((*games, len(frames.bytes) + 3), 7, np.uint8)[..., :-3])
    return frames


@pytest.mark.parametrize(
    "space",
    [
        Box(-9, 9, (2, 3), np.float64),
        Box(0, 255, (3, 21, 23), np.uint8),
        Discrete(4, start=-1),
        Tuple([MultiDiscrete([[2, 3], [4, 5]]), MultiBinary(3), Box(-5, 5, (), np.int16)]),
        Dict(map=Box(0, 255, (21, 21), np.uint8), said=Text(6), at=Dict(x=Box(0, 1, (1,)))),
    ],
    ids=lambda space: type(space).__name__,
)
def test_a_vectors_frames_are_those_of_its_games(space):
    space.seed(1)
    observations = [space.sample() for _ in range(GAMES)]
    one = frames_for(space, Discrete(2), observations[0], {})
    frames = frames_for(space, Discrete(2), observations[0], {}, [GAMES])
    frames.write_all(together(space, observations), {}, np.zeros(GAMES, bool))
    for game, observation in enumerate(observations):
        one.write(observation, {})
        np.testing.assert_equal(frames.bytes[game], one.bytes)
    with pytest.raises(BadInput, match="but was declared as"):
        frames.write_all(together(space, observations[1:]), {}, np.zeros(GAMES, bool))


@pytest.mark.parametrize(
    ("actions", "mask"),
    [
        (Discrete(3), np.int8([0, 1, 0])),
        (MultiDiscrete([2, 2]), (np.int8([0, 1]), np.int8([1, 0]))),
        (MultiBinary(2), np.int8([2, 0])),
        (Dict(a=Discrete(2), b=Discrete(2)), {"a": np.int8([0, 1]), "b": np.int8([1, 1])}),
    ],
)
def test_a_game_that_has_ended_or_gave_no_mask_may_take_any_action(actions, mask):
    infos, info, space = {}, {"action_mask": mask}, Discrete(2)
    vector = gymnasium.vector.VectorEnv()
    vector.num_envs = 3
    for game in range(2):
        infos = vector._add_info(infos, info, game)
    one, frames = (frames_for(space, actions, 0, info, games) for games in [(), [3]])
    one.write(0, info)
    frames.write_all(np.zeros(3, int), infos, np.array([False, True, False]))
    masks = np.concatenate(frames.arrays[1:], axis=1)
    np.testing.assert_equal(masks[0], np.concatenate(one.arrays[1:]))
    assert not masks[0].all() and masks[1:].all()


@pytest.mark.parametrize(
    "space",
    [
        Discrete(3, start=5),
        Box(-2, 6, (2, 3)),
        Dict(a=MultiDiscrete([[2, 3], [4, 2]]), b=Tuple([Box(0, 1, ()), Discrete(2)])),
        Tuple([MultiBinary(2), Box(-1, 1, (2,), np.int8), Box(0, 10**6, (2,), np.int64)]),
    ],
    ids=lambda space: type(space).__name__,
)
def test_a_vectors_actions_are_those_of_its_games(space):
    random = np.random.default_rng(1)
    heads, decode = describe_actions(space)
    rows = [
        [int(random.integers(h["size"])) if h["kind"] == CATEGORICAL else -1 for h in heads]
        + [x for h in heads if h["kind"] != CATEGORICAL for x in random.normal(size=h["size"])]
        for _ in range(GAMES)
    ]
    actions = describe_actions(space, games=GAMES)[1](np.array(rows).T)
    assert actions in batch_space(space, GAMES)
    for action, row in zip(iterate(batch_space(space, GAMES), actions), rows, strict=True):
        np.testing.assert_equal(action, decode(row))


@pytest.mark.parametrize(
    ("mode", "flag"),
    [
        ("NextStep", "--inference=learner"),
        ("SameStep", "--env_options=masks=info"),
        ("Disabled", "--env_options=masks=info"),
    ],
)
def test_dict_observations_and_masks_are_learnt_in_each_autoreset_mode(springbok, mode, flag):
    level = f"--level_name=gym:vector_envs:Everything{mode}-v0"
    flags = ["--total_environment_frames=3e4", "--discounting=0.5", flag]
    job = springbok.train(level, *flags, env=OWN_ENVS).wait()
    assert job.err == "" and f"autoreset mode {mode}" in job.out
    assert springbok.metrics()[-1]["episode_return"] >= 9
    springbok.run("--mode=test", "--logdir=run", level, env=OWN_ENVS)
    assert json.loads((springbok.logdir / "eval.json").read_text())["mean_return"] >= 8


def test_envpool_is_learnt_and_its_restarts_are_no_steps(springbok):
    flags = ["--level_name=envpool:CartPole-v1", f"--python={sys.executable}", "--deterministic"]
    springbok.train(
        *flags, "--env_options=max_episode_steps=60", "--total_environment_frames=4e4"
    ).wait()
    episodes, last = springbok.episodes(), springbok.metrics()[-1]
    assert all(row["return"] == row["length"] <= 60 for row in episodes)
    assert last["episode_return"] >= 57 and last["refused"] == 0
    assert "EnvPool has no Nope" in springbok.run(*flags, "--level_name=envpool:Nope", status=2).err


@pytest.mark.parametrize(
    ("flags", "vector"),
    [
        (["--level_name=gym:CartPole-v1"], False),
        (["--level_name=gym:CartPole-v1", "--vector_env=always"], True),
        (["--level_name=gym:CartPole", "--envs_per_actor=64"], True),
        (["--level_name=gym:CartPole-v1", "--envs_per_actor=64", "--vector_env=never"], False),
        (["--level_name=gym:CartPole-v1", "--envs_per_actor=64", "--max_episode_steps=9"], False),
        (["--level_name=gym:vector_envs:Unlike-v0", "--envs_per_actor=64"], False),
        (["--level_name=gym:vector_envs:Unmasked-v0", "--envs_per_actor=64"], False),
        (["--level_name=gym:vector_envs:Broken-v0", "--envs_per_actor=64"], False),
        (
            [
                "--level_name=gym:CartPole",
                "--envs_per_actor=64",
                "--env_options=max_episode_steps=-1",
            ],
            False,
        ),
    ],
)
def test_the_vector_entry_point_is_taken_where_it_is_the_same_game(springbok, flags, vector):
    job = springbok.train(*flags, SHORT, "--num_actors=1", env=OWN_ENVS).wait()
    assert (VECTOR_NOTE in job.out) == vector


@pytest.mark.parametrize(
    ("level", "flag", "words"),
    [
        ("PoleSameStep", "--env_options=claims=NextStep", "does not seem to spend the step"),
        ("PoleNextStep", "--env_options=wrapper=lists", "leave DictInfoToList out"),
        ("PoleNextStep", "--vector_env=never", "exists only as a vector"),
        ("PoleNextStep", "--env_options=claims=SameStep", "has no final_obs"),
        ("PoleNextStep", "--max_episode_steps=5", "one by one for --max_episode_steps"),
        ("PoleNextStep", "--num_action_repeats=2", "one by one for --num_action_repeats"),
    ],
)
def test_what_a_vector_cannot_do_is_refused(springbok, level, flag, words):
    job = springbok.train(f"--level_name=gym:vector_envs:{level}-v0", flag, SHORT, env=OWN_ENVS)
    assert words in job.wait(2).err


def test_what_a_wrapper_pays_for_a_restart_is_no_reward(springbok):
    level = "--level_name=gym:vector_envs:PoleNextStep-v0"
    springbok.train(level, "--env_options=wrapper=bonus", SHORT, env=OWN_ENVS).wait()
    assert {row["return"] / row["length"] for row in springbok.episodes()} == {2}


def test_a_vector_repeats_bit_for_bit(springbok):
    flags = ["--level_name=gym:CartPole-v1", "--vector_env=always", "--deterministic"]
    weights = []
    for name in "ab":
        springbok.run(*flags, "--total_environment_frames=16384", f"--logdir={name}")
        weights.append(
            read_checkpoint(springbok.folder / name / "checkpoints/16384.safetensors")[0]
        )
    np.testing.assert_equal(*weights)


@pytest.mark.parametrize(
    "level", ["cartpole", pytest.param("gym:CartPole-v1", marks=pytest.mark.long)]
)
def test_the_fast_recipe_learns(springbok, level):
    flags = [f"--flagfile={ROOT}/configs/fast.flags", f"--level_name={level}", "--deterministic"]
    job = springbok.train(*flags, "--total_environment_frames=2.5e7").wait(patience=900)
    last = springbok.metrics()[-1]
    assert job.err == "" and last["episode_return"] >= 475
    assert len(springbok.episodes()) == -(-last["episodes"] // 64)
