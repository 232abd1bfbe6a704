// From settings to the plain option structs of the libraries.
#pragma once

#include <optional>

#include "actors/actor.h"
#include "config/settings.h"
#include "learner/learner.h"
#include "levels/registry.h"

namespace springbok {

struct Options {
  Config config;
  Family family = Family::kToy;
  EnvironmentOptions environment;
  ActingOptions acting;
  LearnerOptions learner;
};

// See Resolve for all but `sharers`. So many learners share this process's cores.
absl::StatusOr<Options> MakeOptions(const Settings& given, const Settings& inherited = {},
                                    int sharers = 1, const Spec* spec = nullptr);

// Nothing without a --key_file.
absl::StatusOr<std::optional<Keys>> KeysOf(const Options& options);

}  // namespace springbok
