#pragma once

#include <memory>

#include "envs/seated_game.h"

namespace springbok {

// Two seats take turns to drop a piece into one of 7 columns of 6 rows. Four in a line pay their
// owner 1 and the other seat -1. A seat sees its own pieces and then the other's, each as 6 x 7
// numbers with the bottom row first.
std::unique_ptr<SeatedGame> MakeConnectFour();

}  // namespace springbok
