"""From Python's values to the program's flags."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from springbok.pickled import PickledLevels

Flags = dict[str, Any]
LEVEL_FLAGS = ("level_name", "eval_level_name")


def _plain(value: Any) -> Any:
    """Without NumPy's types and paths, whose repr the program could not read."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def text_of(name: str, value: Any) -> str:
    value = _plain(value)
    if isinstance(value, dict):
        _check_literal(name, value)
        return ",".join(f"{key}={part!r}" for key, part in value.items())
    if isinstance(value, list | tuple):
        return ",".join(text_of(name, part) for part in value)
    if not isinstance(value, bool | int | float | str):
        raise TypeError(f"{name} cannot be a {type(value).__name__}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _check_literal(name: str, value: Any) -> None:
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            _check_literal(name, part)
    elif type(value) not in (bool, int, float, str, type(None)):
        raise TypeError(
            f"{name} cannot hold a {type(value).__name__}; use a function that makes the level"
        )


def arguments_of(flags: Mapping[str, Any]) -> list[str]:
    """A flagfile comes first, so that the others override it. None leaves a flag out."""
    ordered = sorted(flags.items(), key=lambda flag: flag[0] != "flagfile")
    return [f"--{name}={text_of(name, value)}" for name, value in ordered if value is not None]


def write_whole(path: Path, contents: bytes) -> None:
    """After a crash the file is as it was, or has all of the contents."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        with open(Path(folder, path.name), "wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path)


def with_code_saved(flags: Mapping[str, Any], folder: Path) -> Flags:
    """Saves functions and a torch module under `folder`, and puts their names in their place."""
    saved, levels, code = dict(flags), PickledLevels(), folder.absolute() / "code"
    for name in LEVEL_FLAGS:
        if saved.get(name) is not None:
            saved[name] = levels.name(saved[name])
    if (levels.has_makers or not saved.get("env_pickle")) and (contents := levels.dump()):
        saved["env_pickle"] = code / f"levels-{levels.code_checksum}-{_digest(contents)}.pkl"
        write_whole(saved["env_pickle"], contents)
    if isinstance(module := saved.get("model"), type):
        raise TypeError(f"model must be a module, not its class; pass {module.__name__}(...)")
    if hasattr(module, "state_dict"):
        saved["model"] = _save_module(module, code)
    return saved


def _save_module(module: Any, code: Path) -> Path:
    """A run resumes only with the file that it began with, so one of this architecture is kept."""
    from springbok.torso import save_torso, source_of

    path = code / f"torso-{_digest(source_of(module).encode())}.pt"
    if not path.exists():
        with tempfile.TemporaryDirectory() as scratch:
            save_torso(module, file := Path(scratch, "torso.pt"))
            write_whole(path, file.read_bytes())
    return path


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:12]
