#pragma once

#include <memory>
#include <string>
#include <vector>

namespace springbok {

struct RosterEntry {
  int id = 0;
  double chance = 0;                              // That a game is against it.
  std::shared_ptr<const std::string> checkpoint;  // As in LeagueState.
  double exploring_share = 0;                     // Of the games against it.
};

// Whom actors play against. What the chances leave of 1 goes to self-play.
using Roster = std::vector<RosterEntry>;

}  // namespace springbok
