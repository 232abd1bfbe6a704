"""Which Boxes are images, and where their channels are."""

from typing import Any

import numpy as np
from gymnasium import Space

from springbok.wire import BadInput

SMALLEST_IMAGE = 20
FIRST, LAST, FLAT = "channels_first", "channels_last", "flat"
LAYOUTS = ("auto", FIRST, LAST, FLAT, "guess")


class Layouts:
    """--image_layout: one layout for all that looks like an image, and NAME=LAYOUT for some."""

    def __init__(self, flag: str):
        self._flag, self._usual = flag, "auto"
        self._named: dict[str, str] = {}
        for entry in filter(str.strip, flag.split(",")):
            name, _, layout = (word.strip() for word in entry.rpartition("="))
            if layout not in LAYOUTS:
                raise BadInput(
                    f"--image_layout={flag} is not valid; it must be one of {', '.join(LAYOUTS)}, "
                    "or those by observation, as in map=channels_first,depth=flat"
                )
            if name:
                self._named[name] = layout
            else:
                self._usual = layout
        self._boxes: list[str] = []

    def of(self, name: str, space: Space[Any], alone: bool) -> str:
        """FIRST, LAST or FLAT, for a Box or MultiBinary. `alone`: it is the whole observation."""
        self._boxes.append(name)
        shape, layout = space.shape or (), self._named.get(name, self._usual)
        if layout == "guess":
            return _guess(shape) if space.dtype == np.uint8 else FLAT
        if layout == "auto":
            return _evident(name, space)
        if layout == FLAT or not (alone or name in self._named or _may_be_image(space)):
            return FLAT
        if not 2 <= len(shape) <= 4:
            raise BadInput(f"--image_layout={self._flag}: {name} is {space}, which is no image")
        return layout

    def check_names(self) -> None:
        if unknown := self._named.keys() - self._boxes:
            raise BadInput(
                f"--image_layout={self._flag}: the observation has no Box called {min(unknown)}; "
                f"it has {', '.join(self._boxes) or 'none'}"
            )


def channels_last(pixels: Any, layout: str) -> Any:
    """Returns [height, width, channels]. A stack's frames follow each other in the channels."""
    if pixels.ndim == 2:
        return pixels[..., None]
    if layout == FIRST:
        return pixels.reshape(-1, *pixels.shape[-2:]).transpose(1, 2, 0)
    return pixels if pixels.ndim == 3 else np.concatenate(pixels, axis=2)


def _may_be_image(space: Space[Any]) -> bool:
    shape = space.shape or ()
    if not 2 <= len(shape) <= 4 or sorted(shape[-3:])[-2] < SMALLEST_IMAGE:
        return False
    if space.dtype == np.uint8 or len(shape) > 2:
        return True
    # A table of features is 2-D too, so require the bounds of pixels: 0 to 1, or 0 to 255.
    low, high = getattr(space, "low", 0), getattr(space, "high", 1)
    return bool(np.all(low == 0) and (np.all(high == 1) or np.all(high == 255)))


def _evident(name: str, space: Space[Any]) -> str:
    if not _may_be_image(space):
        return FLAT
    shape = (space.shape or ())[-3:]
    if len(shape) == 2:
        return LAST
    sides = {FIRST: shape[1:], LAST: shape[:2]}
    fitting = [layout for layout, pair in sides.items() if min(pair) >= SMALLEST_IMAGE]
    if len(fitting) > 1:
        fitting = [layout for layout, (height, width) in sides.items() if height == width]
    if len(fitting) != 1:
        raise BadInput(
            f"the observation {name} has the shape {space.shape}, which does not show where its "
            f"channels are; give --image_layout={FIRST}, {LAST} or {FLAT}"
        )
    return fitting[0]


def _guess(shape: tuple[int, ...]) -> str:
    if len(shape) in (2, 3) and sorted(shape)[-2] >= SMALLEST_IMAGE:
        return FIRST if len(shape) == 3 and shape[0] < min(shape[1:]) else LAST
    return LAST if len(shape) == 4 and min(shape[1:3]) >= SMALLEST_IMAGE else FLAT
