// Frozen policies that fill the seats which are not the learning one's.
#pragma once

#include <map>
#include <memory>

#include "actors/sampler.h"
#include "model/policy.h"

namespace springbok {

// A policy with all that it takes to act.
struct Contender {
  std::unique_ptr<Policy> policy;
  int state_size = 0;
  Sampling sampling;
};

// Draws uniformly among the choices that the masks allow, and each value from a standard normal.
Contender MakeRandomContender();

struct Opponent {
  double chance = 0;  // That a game is against it.
  // A game that has begun keeps its opponent, even one that has left the Opponents.
  std::shared_ptr<Contender> contender;
  double exploring_share = 0;  // Of its games. Those are no Contest.
};

// By id. What their chances leave of 1 goes to games in which the policy has every seat.
using Opponents = std::map<int, Opponent>;

// A game in which the policy had one seat, and an opponent the others.
struct Contest {
  int opponent = 0;
  int seat = 0;
  int lead = 0;  // 1, 0 or -1, as its return was above, at or below the mean of the others'.
};

}  // namespace springbok
