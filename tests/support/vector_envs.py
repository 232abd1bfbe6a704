"""Ids with a vector entry point, which is one of Gymnasium's own vectors of single games."""

import gymnasium
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList, TransformReward

WRAPPERS = {"lists": DictInfoToList, "bonus": lambda games: TransformReward(games, lambda r: r + 1)}


def register_vectors(prefix, make):
    """One id for each autoreset mode, such as PREFIXNextStep-v0. None has a single entry point."""
    for mode in AutoresetMode:

        def make_all(num_envs, claims=mode, mode=mode, wrapper=None, **options):
            games = SyncVectorEnv([lambda: make(**options)] * num_envs, autoreset_mode=mode)
            games.metadata = {**games.metadata, "autoreset_mode": AutoresetMode(claims)}
            return WRAPPERS[wrapper](games) if wrapper else games

        gymnasium.register(f"{prefix}{mode.value}-v0", vector_entry_point=make_all)


def _cartpole(**options):
    return gymnasium.make("CartPole-v1", max_episode_steps=9, **options)


def _wider(num_envs, **_):
    return gymnasium.make_vec("Acrobot-v1", num_envs, "sync")


register_vectors("Pole", _cartpole)
register_vectors(
    "Everything", lambda **options: gymnasium.make("own_envs:Everything-v0", **options)
)
gymnasium.register("Unlike-v0", _cartpole, vector_entry_point=_wider)
gymnasium.register("Broken-v0", _cartpole, vector_entry_point="no_such_module:Vector")
gymnasium.register(
    "Unmasked-v0",
    lambda: gymnasium.make("own_envs:Everything-v0", masks="info"),
    vector_entry_point=lambda num_envs: gymnasium.make_vec(
        "own_envs:Everything-v0", num_envs, "sync", masks="none"
    ),
)
