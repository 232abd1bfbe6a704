"""Plays a mini-game through burnysc2, a public client, and prints the mean score.

Usage: SC2PATH=... scripted_player.py MAP GAMES

Each marine heads for the nearest beacon or shard that the other is not heading for.
"""

import sys

from sc2.bot_ai import BotAI
from sc2.data import Race
from sc2.main import run_game
from sc2.player import Bot

from sc2 import maps


class Collector(BotAI):
    async def on_start(self):
        self.client.game_step = 8

    async def on_step(self, iteration):
        prizes = [unit for unit in self.all_units if not unit.is_mine]
        pairs = [(marine, prize) for marine in self.units for prize in prizes]
        taken = set()
        for marine, prize in sorted(pairs, key=lambda pair: pair[0].distance_to(pair[1].position)):
            if marine.tag not in taken and prize.tag not in taken:
                taken |= {marine.tag, prize.tag}
                marine.move(prize.position)

    async def on_end(self, result):
        self.final_score = (await self.client.observation()).observation.observation.score.score


if __name__ == "__main__":
    scores, game_map = [], maps.get(sys.argv[1])
    game_map.relative_path = game_map.path  # The game would look for that under maps/.
    for seed in range(1, int(sys.argv[2]) + 1):
        bot = Collector()
        run_game(game_map, [Bot(Race.Terran, bot)], realtime=False, random_seed=seed)
        scores.append(bot.final_score)
    print(sum(scores) / len(scores), file=sys.stderr)
