// Blizzard's messages, generated at build time.
#pragma once

#include "s2clientprotocol/sc2api.pb.h"

namespace springbok::sc2 {

// Never write `using namespace api`: it has names such as free and quit.
namespace api = SC2APIProtocol;

}  // namespace springbok::sc2
