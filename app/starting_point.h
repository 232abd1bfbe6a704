// What a start of training builds on: nothing, the run in --logdir, or the weights of --init_from.
#pragma once

#include <optional>
#include <string>

#include "app/options.h"

namespace springbok {

struct StartingPoint {
  std::optional<RunDirectory> directory;
  std::optional<Checkpoint> checkpoint;  // With --init_from, of a run that has not yet begun.
  Settings inherited;                    // From that checkpoint.
  Settings latest;                       // Of the start before this one, if there was one.
  std::string origin;                    // The --init_from that the run began with.
  fs::path weights_from;                 // The file that it leads to, at the run's first start.
};

// Refuses a run that the given flags may not resume. Unless `quiet`, says so if --logdir holds
// none.
absl::StatusOr<StartingPoint> FindStartingPoint(const Settings& given, bool quiet);

// The folder of a run that FindStartingPoint did not find.
absl::StatusOr<RunDirectory> OpenNewRun(const Options& options);

// Sets up a learner with these settings. If they change the task, the old task's scores are
// dropped.
absl::Status StartFrom(StartingPoint start, const Config& config, LearnerSetup& setup);

}  // namespace springbok
