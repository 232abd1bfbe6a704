// JSON in a checkpoint's metadata.
#pragma once

#include <nlohmann/json.hpp>

#include <set>
#include <string>

#include "store/league.h"
#include "store/training_state.h"

namespace springbok {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counters, frames, steps, updates, episodes, starts, seconds,
                                   recent_returns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MatchRecord, wins, draws, losses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeagueMember, name, fixed, frames, in_pool, rating, records)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeagueTable, members, records)

// For JSON from a file. Throws a json::exception if it nests deeply, or has a number with a point
// or an exponent after a key that is not in `reals`: reading a huge one as an integer would be
// undefined.
inline nlohmann::json ParseStrictly(std::string_view text,
                                    const std::set<std::string>& reals = {}) {
  using Json = nlohmann::json;
  constexpr int kMaxDepth = 8;
  bool real = false;
  return Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& value) {
    if (event == Json::parse_event_t::key) real = reals.contains(value.get<std::string>());
    if (depth > kMaxDepth || (value.is_number_float() && !real))
      throw Json::other_error::create(0, "not allowed here", nullptr);
    return true;
  });
}

}  // namespace springbok
