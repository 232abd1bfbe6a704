"""Games of several players: PettingZoo's and OpenSpiel's."""
