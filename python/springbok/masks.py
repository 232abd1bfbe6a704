"""From an environment's action mask to a flag for each choice of each categorical head."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Env, Space, spaces

from springbok.actions import choice_sizes, parts_of
from springbok.parts import row_of, sketch
from springbok.wire import BadInput

MASK_KEY = "action_mask"


class Masks:
    """Finds masks as --action_mask says. The first observation and info show if there are any."""

    def __init__(self, env: Env[Any, Any], mode: str, choices: int, observation: Any, info: Any):
        self._env, self._choices = env, choices
        has_method = env.has_wrapper_attr("action_masks")
        self._method = env.get_wrapper_attr("action_masks") if has_method else None
        given = mode == "always" or has_method or _holds_mask(observation, info)
        if given and choices == 0 and mode in ("auto", "always"):
            raise BadInput(
                f"the action space {env.action_space} has no choices for an action mask to "
                "limit; --action_mask=none plays without it"
            )
        self.used = given and choices > 0 and mode != "none"
        self._watching = mode == "auto" and not self.used

    def write(self, out: Any, observation: Any, info: Any, ended: bool) -> None:
        if self.used:
            mask = None if ended else self._find(observation, info)
            plain = type(mask) is np.ndarray and mask.dtype == bool and mask.shape == out.shape
            out[...] = mask if plain else _flatten(self._env.action_space, mask, self._choices)
        elif self._watching and _holds_mask(observation, info):
            raise _late()

    def write_all(self, out: Any, observations: Any, infos: Any, ended: Any) -> None:
        if self._watching and _holds_mask(observations, infos):
            raise _late()
        if not self.used:
            return
        masks = self._find(observations, infos)
        given = ~ended & infos.get("_" + MASK_KEY, masks is not None)
        if type(masks) is np.ndarray and masks.shape == out.shape and masks.dtype.kind in "biuf":
            plain = (masks == 0) | (masks == 1)
            if plain.all():
                out[...] = np.where(given[:, None], masks, 1)
                return
        for game, row in enumerate(out):
            mask = row_of(masks, game) if given[game] else None
            row[...] = _flatten(self._env.action_space, mask, self._choices)

    def _find(self, observation: Any, info: Any) -> Any:
        if isinstance(observation, dict) and MASK_KEY in observation:
            return observation[MASK_KEY]
        if MASK_KEY in info:
            return info[MASK_KEY]
        return self._method() if self._method else None


def _late() -> BadInput:
    return BadInput(
        f"the environment gave an {MASK_KEY}, but had none after its first reset, which "
        "is when the network is laid out; return one from reset too, or start a new run "
        "with --action_mask=always"
    )


def _holds_mask(observation: Any, info: Any) -> bool:
    return MASK_KEY in info or (isinstance(observation, dict) and MASK_KEY in observation)


def _flatten(space: Space[Any], mask: Any, choices: int) -> Any:
    """Takes the form of Gymnasium's `space.sample(mask)`, or all heads' masks end to end."""
    if mask is None:
        return np.ones(choices, bool)
    if isinstance(space, spaces.Dict | spaces.Tuple) and (parts := _by_part(space, mask)):
        return np.concatenate([_flatten(*part, sum(choice_sizes(part[0]))) for part in parts])
    if isinstance(space, spaces.MultiDiscrete) and _has_rows(mask, space.nvec.size):
        sizes = [np.size(row) for row in mask]
        if sizes != choice_sizes(space):
            raise _misfit(space, mask, f"parts of sizes {choice_sizes(space)}, not {sizes}")
    flags = _end_to_end(mask)
    if isinstance(space, spaces.MultiBinary) and 2 * flags.size == choices:
        return _switches(space, flags)
    if flags.size != choices:
        raise _misfit(space, mask, f"{choices} values, one for each choice")
    allowed = flags == 1
    if np.count_nonzero(allowed) != np.count_nonzero(flags):
        raise _misfit(space, mask, "1 for a choice that is allowed and 0 for one that is not")
    return allowed


def _by_part(space: "spaces.Dict | spaces.Tuple[Any]", mask: Any) -> list[tuple[Space[Any], Any]]:
    """Pairs each part of the space with its mask. Empty if the mask is not split into parts."""
    parts = parts_of(space)
    if isinstance(mask, Mapping):
        if not mask.keys() <= parts.keys():
            raise _misfit(space, mask, f"the keys {list(parts)}")
        return [(part, mask.get(key)) for key, part in parts.items()]
    return list(zip(parts.values(), mask, strict=True)) if _has_rows(mask, len(parts)) else []


def _has_rows(mask: Any, count: int) -> bool:
    return isinstance(mask, tuple | list) and len(mask) == count and not np.isscalar(mask[0])


def _end_to_end(mask: Any) -> Any:
    if isinstance(mask, tuple | list) and not all(map(np.isscalar, mask)):
        return np.concatenate([_end_to_end(part) for part in mask])
    return np.ravel(mask)


def _switches(space: Space[Any], flags: Any) -> Any:
    """Turns a MultiBinary's mask into two flags for each switch: may be off, and may be on."""
    if flags.dtype == bool:
        return np.stack([np.ones_like(flags), flags], 1).ravel()
    if flags.dtype != np.int8 or flags.min() < 0 or flags.max() > 2:
        raise _misfit(
            space,
            flags,
            "bools that say which switches may be on, or Gymnasium's int8 with 0 for off, 1 for "
            "on and 2 for either",
        )
    return np.stack([flags != 1, flags != 0], 1).ravel()


def _misfit(space: Space[Any], mask: Any, wanted: str) -> BadInput:
    return BadInput(f"the action mask is {sketch(mask)}, but one for {space} must have {wanted}")
