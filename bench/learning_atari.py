"""The Atari rows of bench/learning: five games, and the Atari-5 estimate from them."""

import math
from dataclasses import dataclass
from statistics import fmean

from learning_runs import ROOT, Row, Run, Task

FRAMES = 10_000_000
RECIPES = {"atari": "atari.flags", "atari_pong": "pong.flags", "atari_paper": "atari_paper.flags"}


@dataclass(frozen=True)
class Game:
    weight: float  # In Atari-5 (Aitchison et al. 2022), refitted from maitchison/Atari-5 118cad5.
    random: float
    human: float
    rainbow: float  # At 10M frames with sticky actions, from google/dopamine 5873f54.

    def gain_over_rainbows(self, score: float) -> float:
        return (score - self.random) / (self.rainbow - self.random)


GAMES = {
    "battle_zone": Game(0.382, 2360, 37187.5, 17016),
    "double_dunk": Game(0.0679, -18.6, -16.4, -19.5),
    "name_this_game": Game(0.3108, 2292.3, 8049, 8468),
    "phoenix": Game(0.1241, 761.4, 7242.6, 4665),
    "qbert": Game(0.0805, 163.9, 13455, 5154),
}
TASKS = [Task(name, FRAMES, 1, published=game.rainbow, prefix="") for name, game in GAMES.items()]


def flags_of(table: str) -> list[str]:
    return [f"--flagfile={ROOT / 'configs' / RECIPES[table]}", "--sticky_action_probability=0.25"]


def late_return(run: Run, pinned: list[str]) -> Row:
    """The mean of the training games in the last tenth of the frames."""
    run.finish(run.start([*pinned, *run.training_command()]))
    games = run.games()
    late = [game for game in games if game["frames"] > 0.9 * run.task.frames] or games[-1:]
    return {"score": fmean(game["return"] for game in late) if late else math.nan}


def atari5(scores: dict[str, float]) -> float:
    exponent = 0.0
    for name, game in GAMES.items():
        percent = 100 * (scores[name] - game.random) / (game.human - game.random)
        exponent += game.weight * math.log10(1 + max(percent, 0))
    return float(10**exponent - 1)
