#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "common/suite.h"

namespace springbok {

// A suite's score during training, in scalable_agent's way: it is taken each time that every level
// has finished a game, from the games since the time before.
class Scoreboard {
 public:
  explicit Scoreboard(Suite suite = {})
      : suite_(std::move(suite)), tallies_(suite_.levels.size()) {}

  // Scores no longer wait for this level. Returns false if it was already left out.
  bool LeaveOut(int level);
  // Returns whether this game has made a new score.
  bool Add(int level, double game_return);

  // The latest, in the order of Suite::ScoreNames. Empty before the first.
  const std::vector<double>& scores() const { return scores_; }
  // Whether the latest scores lack a level; before the first, whether any level is left out.
  bool partial() const { return partial_; }

 private:
  struct Tally {
    double sum = 0;
    int games = 0;
    bool left_out = false;
  };

  Suite suite_;
  std::vector<Tally> tallies_;
  std::vector<double> scores_;
  bool partial_ = false;
};

}  // namespace springbok
