#pragma once

#include <string>
#include <vector>

#include "common/suite.h"

namespace springbok::atari {

struct Name {
  std::string id;    // As in "ALE/SpaceInvaders-v5".
  std::string game;  // ALE's name, as in "space_invaders".
  bool sticky_actions = false;
};

// Every single-player game of ALE 0.9, under each id that Gym and Gymnasium gave it.
const std::vector<Name>& Names();

const std::vector<SuiteLevel>& Atari57();

}  // namespace springbok::atari
