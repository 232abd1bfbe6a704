// What a start of training builds on: nothing, the run in --logdir, or the weights of --init_from.
#pragma once

#include <optional>
#include <string>

#include "app/options.h"

namespace springbok {

struct Past {
  std::optional<RunDirectory> directory;
  std::optional<Checkpoint> checkpoint;  // With --init_from, of a run that has not yet begun.
  Settings settings;                     // Of the start before this one, if there was one.
  std::string origin;                    // The --init_from that the run began with.
  fs::path weights_from;                 // The file that it leads to, at the run's first start.
};

// Refuses a run that the given flags may not resume. Unless `quiet`, says so if --logdir holds
// none.
absl::StatusOr<Past> OpenPast(const Settings& given, bool quiet);

// The folder of a run that OpenPast did not find.
absl::StatusOr<RunDirectory> OpenNewRun(const Options& options);

// Hands the past over to a learner with these settings. If they change the task, the scores of the
// old one are left behind.
absl::Status TakeUp(Past past, const Settings& settings, LearnerSetup& setup);

}  // namespace springbok
