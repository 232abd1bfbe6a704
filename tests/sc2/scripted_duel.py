"""Plays two bots against each other through burnysc2, a public client, and prints their results.

Usage: SC2PATH=... scripted_duel.py MAP SEAT

The bot in that seat keeps all its marines on one target. The other's pace about and do not shoot.
"""

import sys

from sc2.bot_ai import BotAI
from sc2.data import Race
from sc2.main import run_game
from sc2.player import Bot

from sc2 import maps


class Squad(BotAI):
    def __init__(self, fights):
        self.fights = fights

    async def on_start(self):
        self.client.game_step = 8

    async def on_step(self, iteration):
        for marine in self.units if self.enemy_units else []:
            if self.fights:
                marine.attack(min(self.enemy_units, key=lambda unit: unit.tag))
            else:
                marine.move(self.game_info.map_center.offset((0, 8 if iteration % 2 else -8)))


if __name__ == "__main__":
    game_map = maps.get(sys.argv[1])
    game_map.relative_path = game_map.path  # The game would look for that under maps/.
    bots = [Bot(Race.Terran, Squad(seat == int(sys.argv[2]))) for seat in range(2)]
    results = run_game(game_map, bots, realtime=False, random_seed=1)
    print(*[result.name for result in results], file=sys.stderr)
