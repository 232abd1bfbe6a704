"""`springbok sweep`. The program gives this the file, the --logdir or nothing, and its own path."""

import contextlib
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

from springbok import program
from springbok.sweeps.driver import run_plan
from springbok.sweeps.plan import BadPlan, Place, plan_of
from springbok.training import new_folder
from springbok.wire import WHICH_PYTHON

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def _has(entries: Any, place: Place) -> bool:
    return not place or (
        isinstance(entries, dict) and place[0] in entries and _has(entries[place[0]], place[1:])
    )


def line_of(text: str, place: Place) -> int | None:
    """Where that entry, or else its table, begins: past the most lines that parse without it."""
    lines, whole = text.split("\n"), tomllib.loads(text)
    while not _has(whole, place):
        place = place[:-1]
    before = 0
    for count in range(1, len(lines) + 1) if place else ():
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if _has(tomllib.loads("\n".join([*lines[:count], ""])), place):
                return before + 1
            before = count
    return None


def _fail(status: int, message: str) -> NoReturn:
    print(f"springbok: {message}", file=sys.stderr)
    sys.exit(status)


def _read(file: str) -> str:
    try:
        contents = Path(file).read_bytes()
        return contents.decode(json.detect_encoding(contents))
    except OSError as error:
        _fail(2, f"cannot read {file}: {error.strerror}")
    except UnicodeDecodeError:
        _fail(2, f"{file} is not UTF-8 text")


def main() -> None:
    file, logdir, os.environ["SPRINGBOK_PROGRAM"] = sys.argv[1:]
    text, folder = _read(file), None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        plan = plan_of(tomllib.loads(text))
        folder = (Path(logdir) if logdir else new_folder(Path(file).stem)).absolute()
        run_plan(plan, folder, print)
    except tomllib.TOMLDecodeError as error:
        _fail(2, f"{file} is not valid TOML: {error}")
    except BadPlan as error:
        line = line_of(text, error.place)
        _fail(2, f"{file}, line {line}: {error}" if line else f"{file}: {error}")
    except ModuleNotFoundError as error:
        _fail(2, f"this sweep needs `pip install {error.name}` ({WHICH_PYTHON})")
    except (program.Error, OSError) as error:
        _fail(1, str(error))
    except KeyboardInterrupt:
        _fail(128 + signal.SIGINT, f"stopped; --logdir={folder} goes on with this sweep")
    finally:
        if folder and not logdir:
            with contextlib.suppress(OSError):
                folder.rmdir()  # Only if it is empty.
