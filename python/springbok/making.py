"""From a level's name to a Gymnasium environment, or to a vector of them."""

import contextlib
import functools
import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium

from springbok.masks import MASK_KEY
from springbok.options import value_of
from springbok.pickled import load_levels
from springbok.wire import WHICH_PYTHON, BadInput

# With fewer, a vector's calls of NumPy cost about as much as single games do.
FEWEST_GAMES_FOR_A_VECTOR = 64


@dataclass
class Order:
    """What the actor asks for."""

    column: int
    count: int  # How many games a vector would have.
    level: str
    options: dict[str, str]
    pickle: str
    info_keys: list[str]
    seed: int
    repeats: int
    open_bounds: bool
    pictures: bool
    vector_env: str
    actors_games: int  # In training, so that a test makes the same choice.
    needs_single_games: str  # What does, if anything.
    reading: dict[str, str]

    @property
    def id(self) -> str:
        return self.level.partition(":")[2]

    @property
    def small_seed(self) -> int:
        """Many environments hand their seed to code that takes only an int32."""
        return self.seed % 2**31

    def values(self) -> dict[str, Any]:
        return {name: value_of(name, text) for name, text in self.options.items()}


def make_single(order: Order) -> Any:
    """A python: level may turn out to be PettingZoo's."""
    if order.level.startswith("python:"):
        return _call_maker(order)
    with _explained(order):
        env = gymnasium.make(order.id, **order.values())
        if order.pictures and "rgb_array" in (env.metadata.get("render_modes") or []):
            env.close()
            env = gymnasium.make(order.id, **{**order.values(), "render_mode": "rgb_array"})
    return env


def make_vector(order: Order) -> Any:
    """None if the games are to be single ones."""
    load_levels(order.pickle)
    if order.level.startswith(("python:", "pettingzoo:", "openspiel:")):
        if order.vector_env == "always":
            raise BadInput(f"{order.level} makes single games, so leave --vector_env=always out")
        return None
    pooled = order.level.startswith("envpool:")
    spec = None if pooled else _find_spec(order)
    only_vector = pooled or bool(spec and spec.entry_point is None and spec.vector_entry_point)
    if only_vector and order.vector_env == "never":
        raise BadInput(f"{order.level} exists only as a vector, so it needs --vector_env=auto")
    if not only_vector and order.vector_env != "always":
        has_both = spec is not None and spec.vector_entry_point is not None
        return _make_vector_if_alike(order) if has_both and order.vector_env == "auto" else None
    if order.needs_single_games:
        raise BadInput(
            f"{order.level} is a vector environment, whose games cannot be stepped or reset one "
            f"by one for {order.needs_single_games}; a limit of its own goes in --env_options"
        )
    if pooled:
        return _make_pool(order)
    with _explained(order):
        return _call_entry_point(order)


def _call_maker(order: Order) -> Any:
    if (make := load_levels(order.pickle).get(order.id)) is None:
        raise BadInput(
            f"{order.level} is code, which is loaded only if this command names it; in Python "
            "pass its function again, or if you trust the run, give --env_pickle as its "
            "config.flags has it"
        )
    env = make(**order.values())
    if not (isinstance(env, gymnasium.Env) or hasattr(env, "possible_agents")):
        raise BadInput(
            f"{order.level} must return a gymnasium.Env, not a {type(env).__name__}; or else one "
            "of PettingZoo's, with possible_agents"
        )
    if order.pictures and "rgb_array" in (env.metadata.get("render_modes") or []):
        env.unwrapped.render_mode = "rgb_array"
    return env


def _find_spec(order: Order) -> Any:
    """None for an id that `gymnasium.make` will have to complete, or to refuse."""
    module, _, name = order.id.rpartition(":")
    if module:
        importlib.import_module(module)
    with contextlib.suppress(gymnasium.error.Error):
        namespace, task, version = gymnasium.envs.registration.parse_env_id(name)
        if version is None:
            version = gymnasium.envs.registration.find_highest_version(namespace, task)
        return gymnasium.spec(gymnasium.envs.registration.get_env_id(namespace, task, version))
    return None


def _call_entry_point(order: Order) -> Any:
    make = functools.partial(gymnasium.make_vec, order.id, order.count, "vector_entry_point")
    env = make(**order.values())
    if order.pictures and "rgb_array" in (env.metadata.get("render_modes") or []):
        env.close()
        env = make(**{**order.values(), "render_mode": "rgb_array"})
    return env


def _make_vector_if_alike(order: Order) -> Any:
    """An id's two entry points need not be the same game.

    ALE's show other observations, and CartPole's mean different things by a time limit of -1.
    """
    few = order.actors_games < FEWEST_GAMES_FOR_A_VECTOR
    if few or order.options or order.needs_single_games or order.pictures:
        return None
    with contextlib.closing(make_single(order)) as single:
        spaces = single.observation_space, single.action_space
        masked = single.has_wrapper_attr("action_masks") or order.reading["action_mask"] == "always"
        if masked or MASK_KEY in single.reset(seed=order.small_seed)[1]:
            return None
    try:
        vector = _call_entry_point(order)
    except Exception:  # The single games work without whatever it lacks.
        return None
    if (vector.single_observation_space, vector.single_action_space) == spaces:
        return vector
    vector.close()
    return None


def _make_pool(order: Order) -> Any:
    envpool = importlib.import_module("envpool")
    if order.id not in envpool.list_all_envs():
        raise BadInput(f"EnvPool has no {order.id}; envpool.list_all_envs() names its tasks")
    options = order.values()
    if ours := options.keys() & {"num_envs", "batch_size", "seed", "env_type"}:
        raise BadInput(f"--env_options cannot set {min(ours)}; use --envs_per_actor and --seed")
    # EnvPool adds each game's number to the seed. Actors are one to a core.
    options = {"num_threads": 1, "seed": order.seed % 2**30, **options}
    return envpool.make(order.id, "gymnasium", num_envs=order.count, **options)


@contextlib.contextmanager
def _explained(order: Order) -> Iterator[None]:
    try:
        yield
    except gymnasium.error.Error as error:
        advice = "" if ":" in order.id else " If a package registers it, write gym:PACKAGE:ID."
        unknown = isinstance(
            error, gymnasium.error.NameNotFound | gymnasium.error.NamespaceNotFound
        )
        raise BadInput(
            f"cannot make {order.level}: {error}{advice if unknown else ''} ({WHICH_PYTHON})"
        ) from None
