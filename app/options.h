// From settings to the plain option structs of the libraries.
#pragma once

#include <string>

#include "actors/actor.h"
#include "app/arguments.h"
#include "learner/learner.h"
#include "levels/registry.h"

namespace springbok {

enum class Mode { kTrain, kTest };
enum class Job { kLearner, kActor };

struct Options {
  Settings settings;  // Of every flag.
  Mode mode = Mode::kTrain;
  Job job = Job::kLearner;
  int task = -1;
  std::string logdir;
  std::string learner_address;
  int test_num_episodes = 0;
  DeviceChoice device = DeviceChoice::kAuto;
  double bench_seconds = 0;
  bool json = false;

  Family family = Family::kToy;
  EnvironmentOptions environment;
  ActingOptions acting;
  LearnerOptions learner;
};

// See Resolve for the two arguments.
absl::StatusOr<Options> MakeOptions(const Settings& given, const Settings& inherited = {});

}  // namespace springbok
