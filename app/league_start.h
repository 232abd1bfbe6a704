// The league that a start of training finds in its folder and in --fixed_opponents.
#pragma once

#include "app/starting_point.h"

namespace springbok {

// A fixed opponent that the league has already is taken from the run's own copy. If the flag names
// any, those that it does not name leave the pool.
absl::StatusOr<LeagueState> OpenLeague(const StartingPoint& start, const Options& options);
// A value for --fixed_opponents that names those in the pool.
std::string FixedOpponentsOf(const LeagueState& league);

// Whether each fixed opponent can play games of this spec.
absl::Status CheckFixedOpponents(const LeagueState& league, const Spec& spec,
                                 const Settings& given);

}  // namespace springbok
