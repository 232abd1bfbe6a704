#pragma once

#include <string>
#include <vector>

#include "common/suite.h"

namespace springbok::atari {

struct Name {
  std::string id;    // As in "ALE/SpaceInvaders-v5".
  std::string game;  // ALE's name, as in "space_invaders".
  bool sticky_actions = false;
  // The mean number of frames to a step, where Gymnasium's is not the usual 4; or else 0.
  int frame_skip = 0;
  int skip_spread = 0;  // A step may have this many more or fewer.
};

// Every single-player game of ALE 0.9, under each id that Gym and Gymnasium gave it.
const std::vector<Name>& Names();

const std::vector<SuiteLevel>& Atari57();

}  // namespace springbok::atari
