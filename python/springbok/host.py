"""Hosts a batch of Gymnasium environments for one actor, which talks to it on descriptor 3.

A message is two uint32, a kind and a size, and then that many bytes. A reply's kind is 0, or else 1
for a failure or 2 for bad input, with a traceback whose last line is the cause.

Each game has a column of the actor's batch, and all have one spec.

M: a column, and the arguments of a Game and of its start, as JSON. The game that was in that column
   is closed first. The reply is what the start returns.
R: a column. The reply is an episode's first frames.
S: for each column in order, its choices and values. The reply has for each a reward, an outcome and
   frames, and after an episode's end the next one's first frames.
P: a column. The reply is a height, a width and RGB pixels, or nothing.

When the requests end, or on SIGINT or SIGTERM, all games are closed. A byte is sent before each,
and the channel ends after the last. SIGUSR1 prints where the process is.
"""

import contextlib
import faulthandler
import io
import json
import os
import random
import signal
import socket
import struct
import sys
import traceback
from typing import TYPE_CHECKING

from springbok.wire import WHICH_PYTHON, BadInput

if TYPE_CHECKING:
    from springbok.game import Game

Games = dict[int, "Game"]  # Those that are open, by column.

HEADER = struct.Struct("2I")
read_column = struct.Struct("i").unpack_from


def make(games: Games, request: bytes) -> bytes:
    if sys.version_info < (3, 10):  # noqa: UP036
        raise BadInput(f"{sys.executable} is older than Python 3.10; name another with --python")
    try:
        import numpy as np

        from springbok.game import Game
    except ModuleNotFoundError as error:
        raise BadInput(
            f"{sys.executable} has no {error.name}; install it with "
            f"'{sys.executable} -m pip install gymnasium', or name another Python with --python"
        ) from None
    arguments = json.loads(request)
    column, seed, reading = (arguments.pop(name) for name in ("column", "seed", "reading"))
    if column in games:
        close(games.pop(column))
    if not games:  # For environments that draw from the global generators.
        random.seed(seed)
        np.random.seed(seed >> 32)
    game = games[column] = Game(**arguments)
    try:
        return json.dumps(game.start(seed, reading)).encode()
    except Exception:
        close(games.pop(column))
        raise


def close(game: "Game") -> None:
    try:
        game.env.close()
    except Exception:
        traceback.print_exc()


def answer(games: Games, kind: str, request: bytes, reply: bytearray) -> None:
    if kind == "S":
        for column, action in enumerate(games[0].action.iter_unpack(request)):
            games[column].step(action, reply)
    elif kind == "M":
        reply += make(games, request)
    else:
        game = games[read_column(request)[0]]
        reply += game.reset() if kind == "R" else game.picture()


def explain(error: Exception) -> bytes:
    cause = " ".join(str(error).split())
    if not isinstance(error, BadInput):
        cause = f"{traceback.format_exc()}the environment raised {type(error).__name__}: {cause}"
    if isinstance(error, ImportError) or type(error).__name__ == "DependencyNotInstalled":
        cause += f" ({WHICH_PYTHON})"
    return cause.encode(errors="replace")


def serve(channel: socket.socket, games: Games) -> None:
    incoming = os.fdopen(3, "rb", closefd=False)  # Quicker than the socket's own file.
    while header := incoming.read(HEADER.size):
        kind, size = HEADER.unpack(header)
        request, reply, status = incoming.read(size), bytearray(HEADER.size), 0
        try:
            answer(games, chr(kind), request, reply)
        except Exception as error:
            # One that cannot even be made would fail again.
            status = 2 if chr(kind) == "M" or isinstance(error, BadInput) else 1
            reply[HEADER.size :] = explain(error)
        HEADER.pack_into(reply, 0, status, len(reply) - HEADER.size)
        channel.sendall(reply)


def close_all(channel: socket.socket, games: Games) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)
    for game in games.values():
        with contextlib.suppress(OSError):
            channel.send(b".")
        close(game)
    sys.stdout.flush()
    with contextlib.suppress(OSError):
        channel.shutdown(socket.SHUT_RDWR)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # One write for each line.
            stream.reconfigure(line_buffering=True, write_through=False)
    faulthandler.register(signal.SIGUSR1)
    # Slurm and systemd signal every process of a job.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    os.set_inheritable(3, False)
    channel = socket.socket(fileno=3)
    channel.setblocking(True)
    games: Games = {}
    try:
        with contextlib.suppress(ConnectionError, KeyboardInterrupt):
            serve(channel, games)
    finally:
        close_all(channel, games)
