"""Hosts a batch of Gymnasium environments for one actor, which talks to it on descriptor 3.

A message is two uint32, a kind and a size, and then that many bytes. A reply's kind is 0, or else 1
for a failure or 2 for bad input, with a traceback whose last line is the cause.

M: the arguments of a Game, as JSON. The reply is its spec. Games are numbered from 0.
R: a game's number. The reply is an episode's first frames.
S: for each game its number, choices and values. The reply has for each a reward, an outcome and
   frames, and after an episode's end the next one's first frames.
P: a game's number. The reply is a height, a width and RGB pixels, or nothing.
"""

import contextlib
import json
import os
import random
import socket
import struct
import sys
import traceback
from typing import TYPE_CHECKING

from springbok.wire import BadInput

if TYPE_CHECKING:
    from springbok.game import Game

HEADER = struct.Struct("2I")
read_number = struct.Struct("i").unpack_from


def make(request: bytes, first: bool) -> "Game":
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
    if first:  # For environments that draw from the global generators.
        random.seed(arguments["seed"])
        np.random.seed(arguments["seed"] >> 32)
    return Game(**arguments)


def answer(games: list["Game"], kind: str, request: bytes, reply: bytearray) -> None:
    if kind == "S":
        at = 0
        while at < len(request):
            game = games[read_number(request, at)[0]]
            game.step(game.action.unpack_from(request, at + 4), reply)
            at += 4 + game.action.size
    elif kind == "M":
        games.append(make(request, first=not games))
        reply += json.dumps(games[-1].spec).encode()
    else:
        game = games[read_number(request)[0]]
        reply += game.reset() if kind == "R" else game.picture()


def explain(error: Exception) -> bytes:
    cause = " ".join(str(error).split())
    if not isinstance(error, BadInput):
        cause = f"{traceback.format_exc()}the environment raised {type(error).__name__}: {cause}"
    return cause.encode(errors="replace")


def main() -> None:
    os.set_inheritable(3, False)
    channel = socket.socket(fileno=3)
    channel.setblocking(True)
    incoming = os.fdopen(3, "rb", closefd=False)  # Quicker than the socket's own file.
    games: list[Game] = []
    with contextlib.suppress(ConnectionError):
        while header := incoming.read(HEADER.size):
            kind, size = HEADER.unpack(header)
            request, reply, status = incoming.read(size), bytearray(HEADER.size), 0
            try:
                answer(games, chr(kind), request, reply)
            except Exception as error:
                # One that cannot even be made would fail again.
                status = 2 if chr(kind) == "M" else 1
                reply[HEADER.size :] = explain(error)
            HEADER.pack_into(reply, 0, status, len(reply) - HEADER.size)
            channel.sendall(reply)
    for game in games:
        game.env.close()
