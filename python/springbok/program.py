"""Running the program from Python."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from springbok import launcher

POLL_SECONDS = 0.05
KEPT_ERROR_LINES = 80


class Error(RuntimeError):
    """The program failed. The message has what it said, with an environment's traceback."""


class InputError(Error, ValueError):
    """The program refused a flag, a file or an environment."""


def find() -> tuple[str, dict[str, str]]:
    """The program, and the variables with which it uses this Python and its modules."""
    try:
        variables = launcher.environment() if launcher.NATIVE.is_dir() else dict(os.environ)
    except launcher.CannotRun as error:
        raise Error(str(error)) from None
    variables["SPRINGBOK_PYTHON"] = sys.executable
    variables["SPRINGBOK_PARENT"] = str(os.getpid())
    above = Path(__file__).resolve().parent.parent.parent
    # In a wheel, a checkout, and the share/springbok of an installed tree.
    places = [launcher.NATIVE / "bin", above / "build/bin", above.parent.parent / "bin"]
    named = os.environ.get("SPRINGBOK_PROGRAM")
    usual = [*(str(place / "springbok") for place in places), "springbok"]
    for program in [named] if named else usual:
        if found := shutil.which(program):
            return found, variables
    raise Error(
        f"$SPRINGBOK_PROGRAM={named} is not a program"
        if named
        else "springbok is not on the PATH; install the wheel, or set $SPRINGBOK_PROGRAM"
    )


def start(
    arguments: Sequence[str], out: IO[Any], err: IO[Any], extra: Mapping[str, str] | None = None
) -> "subprocess.Popen[bytes]":
    """Ctrl-C does not reach the process. It saves and stops when the calling thread ends."""
    program, variables = find()
    if not any(argument.startswith("--python=") for argument in arguments):
        variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    return subprocess.Popen(
        [program, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=out,
        stderr=err,
        env={**variables, **(extra or {})},
        start_new_session=True,
    )


def show_warning(line: str) -> None:
    print(line, file=sys.stderr)


class Call:
    """One run of the program, whose output is passed on line by line."""

    def __init__(
        self,
        arguments: Sequence[str],
        show: Callable[[str], None] = lambda _: None,
        warn: Callable[[str], None] = show_warning,
    ):
        self._arguments, self._show, self._warn = arguments, show, warn
        self._errors: deque[str] = deque(maxlen=KEPT_ERROR_LINES)
        self._stopped = False
        self.interrupted = False

    def run(self, poll: Callable[[], None] = lambda: None) -> None:
        """Calls `poll` until the end, and once after it. Ctrl-C only sets `interrupted`."""
        with tempfile.TemporaryDirectory() as folder:
            paths = Path(folder, "out"), Path(folder, "err")
            with paths[0].open("ab") as out, paths[1].open("ab") as err:
                self._process = start(self._arguments, out, err)
            try:
                with paths[0].open("rb") as outputs, paths[1].open("rb") as errors:
                    while not self._wait(outputs, errors, poll):
                        pass
            finally:
                self.stop()
                self._process.wait()
        status = self._process.returncode
        asked = (signal.SIGINT, signal.SIGTERM) if self._stopped else ()
        if status != 0 and status - 128 not in asked and -status not in asked:
            message = "\n".join(self._errors) or f"springbok ended with status {status}"
            raise (InputError if status == 2 else Error)(message)

    def stop(self, number: int = signal.SIGTERM) -> None:
        """A run that is training saves first."""
        if self._process.poll() is None:
            self._stopped = True
            self._process.send_signal(number)

    def _wait(self, outputs: IO[bytes], errors: IO[bytes], poll: Callable[[], None]) -> bool:
        try:
            try:
                self._process.wait(POLL_SECONDS)
            except subprocess.TimeoutExpired:
                ended = False
            else:
                ended = True
            for line in _lines(outputs, ended):
                self._show(line)
            for line in _lines(errors, ended):
                self._errors.append(line)
                if not ended or self._process.returncode == 0:  # Else the exception has it.
                    self._warn(line)
            poll()
            return ended
        except KeyboardInterrupt:
            self.interrupted = True
            self.stop(signal.SIGINT)
            return False


def _lines(file: IO[bytes], ended: bool) -> list[str]:
    lines = file.readlines()
    if lines and not ended and not lines[-1].endswith(b"\n"):
        file.seek(-len(lines.pop()), os.SEEK_CUR)
    return [line.decode(errors="replace").rstrip("\n") for line in lines]


def call(arguments: Sequence[str], warn: Callable[[str], None] = show_warning) -> None:
    """For a command that has nothing to save."""
    (one := Call(arguments, warn=warn)).run()
    if one.interrupted:
        raise KeyboardInterrupt
