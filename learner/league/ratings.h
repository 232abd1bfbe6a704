#pragma once

#include "store/league.h"

namespace springbok {

// Moves the ratings to those under which all the members' records are likeliest, by Bradley and
// Terry's model on Elo's scale. A draw is half a win. Each pair that has met is given one more
// draw, which keeps the ratings finite. The first member's is 0.
void FitRatings(std::vector<LeagueMember>& members);

}  // namespace springbok
