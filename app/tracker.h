#pragma once

#include <optional>

#include "app/options.h"
#include "launch/child.h"

namespace springbok {

// The Python process that sends a run's logs to Weights & Biases (python/springbok/tracker.py).
// Whatever goes wrong with it is only a warning. Used by one thread at a time.
class Tracker {
 public:
  // It waits until this start of the run has been recorded.
  Tracker(const Settings& given, const Options& options, const fs::path& logdir, int64_t start);

  // Call often.
  void Poll();
  // Gives it a limited time to send the rest. A run that is `complete` also gets a film.
  void Finish(bool complete);

 private:
  std::optional<Child> child_;
};

}  // namespace springbok
