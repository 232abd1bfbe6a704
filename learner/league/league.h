// Who is in a league's pool, and how often each is played. Arithmetic only.
#pragma once

#include <cstdint>
#include <string>

#include "learner/league/roster.h"
#include "store/league.h"

namespace springbok {

// Every checkpoint holds a league's table, and these keep it to some megabytes.
inline constexpr int64_t kMostMembers = 20'000;
inline constexpr int64_t kMostRecords = 50'000;

// Each is the flag of its name after league_.
struct LeagueOptions {
  int size = 16;
  int64_t snapshot_frames = 1;
  double self_share = 0;
  double focus = 2;
  double exploring_share = 0;
};

// Leaves out those that are not against a member.
void AddRecords(const MatchRecords& records, LeagueTable& table);

// The snapshot takes over the records since the one before it, and all members are rated again.
// The oldest records beyond kMostRecords are then forgotten.
void AddSnapshot(int64_t frames, std::string checkpoint, LeagueState& league);

// Leaves `size` snapshots in the pool: the newest, and others that are spread evenly over the run.
void ThinPool(int size, LeagueState& league);

// Prioritised fictitious self-play (Vinyals et al. 2019): the more points a member takes from the
// policy, the more often it is played.
Roster MakeRoster(const LeagueState& league, const LeagueOptions& options);

}  // namespace springbok
