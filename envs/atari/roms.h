#pragma once

#include <string>

#include "common/files.h"

namespace springbok::atari {

// The game's ROM, or where it was first expected. `given` is --rom_path.
fs::path FindRom(const std::string& game, const std::string& given);

}  // namespace springbok::atari
