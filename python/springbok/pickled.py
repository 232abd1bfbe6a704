"""The file of --env_pickle, which takes a caller's own environments to the actors."""

import functools
import io
import linecache
import marshal
import pickle
import re
import sys
import types
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from springbok.wire import BadInput

Maker = Callable[..., Any]
Level = str | Maker | Sequence[str | Maker]
PLAIN = (bool, int, float, str, bytes, tuple, list, dict, type(None))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the names of the files and cells that code came from, for tracebacks."""

    def __init__(self, file: io.BytesIO):
        super().__init__(file)
        self.files: set[str] = set()
        self.code: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, types.CodeType):
            return super().reducer_override(value)
        self.files.add(value.co_filename)
        self.code.add(_plain_text([value.co_code, value.co_names, *value.co_consts]))
        return marshal.loads, (marshal.dumps(value),)


class PickledLevels:
    """Gives levels their names, and gathers the code that those stand for."""

    def __init__(self) -> None:
        self._makers: dict[str, Maker] = {}
        self._specs: dict[str, Any] = {}
        self.code_checksum = ""  # After `dump`. Unlike the file, it is the same in every session.

    def name(self, level: Level) -> str:
        """A value for --level_name."""
        if isinstance(level, str):
            for one in level.split(","):
                self._add_registered(one.strip())
            return level
        if isinstance(level, Sequence):
            return ",".join(map(self.name, level))
        if not callable(level):
            raise TypeError(
                f"a level is a name, or a function or class that makes an environment, not a "
                f"{type(level).__name__}; each actor makes its own, so pass `lambda: make_it()`"
            )
        name = _name_of(level)
        while self._makers.setdefault(name, level) is not level:
            name += "_"
        return "python:" + name

    @property
    def has_makers(self) -> bool:
        return bool(self._makers)

    def dump(self) -> bytes | None:
        """None if the actors can make all of the levels by their names."""
        if not (self._makers or self._specs):
            return None
        file = io.BytesIO()
        pickler = _Pickler(file)
        try:
            pickler.dump((self._makers, list(self._specs.values())))
        except (TypeError, pickle.PicklingError) as error:
            raise TypeError(
                f"the level cannot be sent to the actors ({error}); make what it needs inside it"
            ) from error
        pickle.dump({name: linecache.getlines(name) for name in sorted(pickler.files)}, file)
        self.code_checksum = _checksum(repr(sorted(pickler.code)))
        return file.getvalue()

    def _add_registered(self, level: str) -> None:
        gymnasium = sys.modules.get("gymnasium")
        if gymnasium is None or not level.startswith("gym:"):
            return
        wanted = level.removeprefix("gym:")
        for name, spec in gymnasium.registry.items():
            if wanted in (name, name.rpartition("-v")[0]):
                self._specs[name] = spec


def _name_of(make: Maker) -> str:
    """The same in every session. Lambdas, closures and partials differ by what is in them."""
    inner = make.func if isinstance(make, functools.partial) else make
    name = re.sub(r"\W", "", getattr(inner, "__name__", type(inner).__name__))
    parts: list[Any] = []
    if isinstance(make, functools.partial):
        parts += [*make.args, *make.keywords.items()]
    if code := getattr(inner, "__code__", None):
        parts += [cell.cell_contents for cell in getattr(inner, "__closure__", None) or ()]
        if name == "lambda":
            used = [inner.__globals__.get(each) for each in code.co_names]
            parts += [code.co_names, *code.co_consts, *(inner.__defaults__ or ()), *used]
    plain = _plain_text(parts)
    return name if plain == "[]" else f"{name}-{_checksum(plain)}"


def _plain_text(values: list[Any]) -> str:
    return re.sub(r" at 0x\w+", "", repr([value for value in values if isinstance(value, PLAIN)]))


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


@functools.cache
def load_levels(path: str) -> dict[str, Maker]:
    """Registers the file's ids with Gymnasium, and returns its makers. An empty path has none."""
    if not path:
        return {}
    import gymnasium

    try:
        file = io.BytesIO(Path(path).read_bytes())
    except OSError as error:
        raise BadInput(f"cannot read --env_pickle={path}: {error.strerror}") from None
    makers, specs = pickle.load(file)
    for name, lines in pickle.load(file).items():
        linecache.cache[name] = (sum(map(len, lines)), None, lines, name)
    gymnasium.registry.update({spec.id: spec for spec in specs})
    return dict(makers)
