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

// docs/flags.md describes each field.
struct ClusterOptions {
  int num_learners = 1;
  std::string rendezvous_address;
  std::string sync_interface;
  double sync_timeout_seconds = 0;
  double actor_timeout_seconds = 0;
  std::string key_file;
  bool insecure = false;
  std::string http_address;
  std::string workers_csv_path;
  std::string remote_program;
  std::string ssh_config;
  bool dry_run = false;
};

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
  ClusterOptions cluster;
};

// See Resolve for the first two arguments. `sharers` learners share this process's cores.
absl::StatusOr<Options> MakeOptions(const Settings& given, const Settings& inherited = {},
                                    int sharers = 1);

// Nothing without a --key_file.
absl::StatusOr<std::optional<Keys>> KeysOf(const Options& options);

}  // namespace springbok
