// evaluations.jsonl, and which of its evaluations is the better.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/files.h"
#include "common/info.h"
#include "common/suite.h"
#include "store/training_state.h"

namespace springbok {

inline constexpr const char* kEvaluationsFile = "evaluations.jsonl";

struct LevelScore {
  std::string name;
  double mean_return = 0;
  int64_t episodes = 0;
  Info info;  // Means.
};

struct Evaluation {
  // Of the checkpoint that played.
  int64_t frames = 0;
  double seconds = 0;
  std::vector<LevelScore> levels;
  std::string
      conditions;  // Scores can be compared only if this checksum of their settings is equal.
};

// By frames. Damaged rows are skipped.
absl::StatusOr<std::map<int64_t, Evaluation>> ReadEvaluations(const fs::path& logdir);

class EvaluationLog {
 public:
  // Goes on from a checkpoint with these counters.
  static absl::StatusOr<EvaluationLog> Open(const fs::path& logdir, const Counters& counters);

  bool Has(int64_t frames) const { return evaluations_.contains(frames); }
  absl::Status Add(const Evaluation& evaluation);

  // Whether there is an evaluation at `frames` with the same conditions and levels.
  bool CanCompare(const Evaluation& fresh, int64_t frames) const;
  // Whether `fresh` is at least as good as such a one. Each level counts alike: in units from
  // random to human play if the suite knows those of all, and otherwise in units of the range that
  // its evaluations have had.
  bool Beats(const Evaluation& fresh, int64_t frames, const Suite& suite) const;

 private:
  double RangeWith(const LevelScore& fresh, const std::string& conditions) const;

  AppendFile file_;
  std::map<int64_t, Evaluation> evaluations_;
};

}  // namespace springbok
