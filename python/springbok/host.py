"""Hosts a batch of Python's games for one actor, which talks to it on descriptor 3.

A message is two uint32, a kind and a size, and then that many bytes. A reply's kind is 0, or else 1
for a failure or 2 for bad input, with a traceback whose last line is the cause.

Each game has a column of the actor's batch, and all have one spec. Actions, rewards and frames
pass through shared memory, as slots.py describes. The actor may send a request before it has read
the last one's reply.

M: a making.Order, as JSON. The single game that was in its column is closed first. The reply is
   the game's description.
B: has an int32 for each game with seats that is to begin. Its reply is as the next two's.
The others have two int32, a first column and a count.
R: begins an episode.
S: steps those games. Where an episode ends the next is begun, at once or in the next step, unless
   the game has seats.
   The reply to these two is nothing, or what infos.py has found in the episodes that have ended.
P: the reply is a height, a width and RGB pixels, or nothing.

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
    from springbok.infos import Infos
    from springbok.making import Order
    from springbok.seats import spiel, zoo
    from springbok.slots import Slots
    from springbok.vector_game import VectorGame

    AnyGame = Game | VectorGame | zoo.Table | spiel.Table

HEADER = struct.Struct("2I")
DONE = HEADER.pack(0, 0)
read_columns = struct.Struct("2i").unpack


class Games:
    _infos: "Infos"  # From the first game on.

    def __init__(self) -> None:
        self.open: dict[int, AnyGame] = {}  # By column. A vector stands under several.
        self._slots: Slots | None = None
        self._may_vectorise = True

    def answer(self, kind: str, request: bytes) -> bytes:
        if kind == "M":
            return self._make(request)
        if kind == "B":
            for column in memoryview(request).cast("i"):
                self.open[column].reset(column)
            return self._infos.take()
        column, count = read_columns(request)
        if kind == "P":
            return self.open[column].picture(column)
        if kind == "R":
            self.open[column].reset(column)
            return self._infos.take()
        end = column + count
        while column < end:
            game = self.open[column]
            game.step()
            column += game.count
        return self._infos.take()

    def _make(self, request: bytes) -> bytes:
        if sys.version_info < (3, 10):  # noqa: UP036
            raise BadInput(
                f"{sys.executable} is older than Python 3.10; name another with --python"
            )
        try:
            import numpy as np

            from springbok import game, infos, making, slots, vector_game
        except ModuleNotFoundError as error:
            raise BadInput(
                f"{sys.executable} has no {error.name}; install it with "
                f"'{sys.executable} -m pip install gymnasium', or name another Python with --python"
            ) from None
        order = making.Order(**json.loads(request))
        if isinstance(self.open.get(order.column), game.Game):
            close(self.open.pop(order.column))
        if not self.open:  # For environments that draw from the global generators.
            random.seed(order.seed)
            np.random.seed(order.seed >> 32)
            self._infos = infos.Infos(order.info_keys)
        if order.column not in self.open:
            self._slots = self._slots or slots.Slots()
            if (self._may_vectorise or order.needs_single_games) and (
                vector := making.make_vector(order)
            ) is not None:
                self._start(order.column, vector_game.VectorGame(vector, order), self._slots)
            else:
                self._may_vectorise = False
                self._start(order.column, make_game(order), self._slots)
        return json.dumps(self.open[order.column].description).encode()

    def _start(self, first: int, game: "AnyGame", slots: "Slots") -> None:
        self.open[first] = game  # So that a signal during its start closes it.
        try:
            game.start(slots, self._infos)
        except Exception:
            close(self.open.pop(first))
            raise
        self.open.update(dict.fromkeys(range(first, first + game.count), game))


def make_game(order: "Order") -> "AnyGame":
    from springbok import game, making
    from springbok.seats import spiel, zoo

    if order.level.startswith("openspiel:"):
        made: AnyGame = spiel.Table(order)
    else:
        env = (zoo.make_env if order.level.startswith("pettingzoo:") else making.make_single)(order)
        if not hasattr(env, "possible_agents"):
            return game.Game(env, order)
        made = zoo.table_for(env, order)
    if order.repeats > 1:
        close(made)
        raise BadInput(f"{order.level} has seats, so it takes no --num_action_repeats")
    return made


def close(game: "AnyGame") -> None:
    try:
        game.env.close()
    except Exception:
        traceback.print_exc()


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
        request, status = incoming.read(size), 0
        try:
            reply = games.answer(chr(kind), request)
        except Exception as error:
            # One that cannot even be made would fail again.
            status = 2 if chr(kind) == "M" or isinstance(error, BadInput) else 1
            reply = explain(error)
        channel.sendall(HEADER.pack(status, len(reply)) + reply if reply else DONE)


def close_all(channel: socket.socket, games: Games) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)
    for game in dict.fromkeys(games.open.values()):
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
    for descriptor in (3, 4):
        os.set_inheritable(descriptor, False)
    channel = socket.socket(fileno=3)
    channel.setblocking(True)
    games = Games()
    try:
        with contextlib.suppress(ConnectionError, KeyboardInterrupt):
            serve(channel, games)
    finally:
        close_all(channel, games)
