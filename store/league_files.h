// A league's files in a run's folder: its members' checkpoints, and ratings.jsonl.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/files.h"
#include "store/league.h"
#include "store/training_state.h"

namespace springbok {

inline constexpr const char* kRatingsFile = "ratings.jsonl";

fs::path MemberPath(const fs::path& logdir, const LeagueTable& table, int id);

class LeagueWriter {
 public:
  // Goes on from a checkpoint that has these counters, and whose league has so many members.
  static absl::StatusOr<LeagueWriter> Open(const fs::path& logdir, const Counters& counters,
                                           size_t members);

  // Writes the pool's new members, and a row for each new snapshot that has played.
  absl::Status Write(const LeagueState& league, const Counters& counters);

 private:
  fs::path logdir_;
  AppendFile ratings_;
  size_t logged_ = 0;
  std::set<int> written_;
};

// A row of ratings.jsonl.
struct RatedSnapshot {
  struct Rival {
    std::string name;
    bool fixed = false;
    double rating = 0;
    MatchRecord record;  // The snapshot's, against it.
  };

  int64_t frames = 0;
  double rating = 0;
  std::vector<Rival> rivals;
};

// Passes over damaged rows. Empty if the run has no league.
absl::StatusOr<std::vector<RatedSnapshot>> ReadRatings(const fs::path& logdir);

}  // namespace springbok
