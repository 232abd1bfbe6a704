// From --level_name to an environment.
#pragma once

#include <memory>
#include <string>

#include "envs/environment.h"
#include "envs/options.h"

namespace springbok {

// Levels of one family share their default settings.
enum class Family { kAtari, kToy };

struct Level {
  Family family = Family::kToy;
  std::string game;             // As in "space_invaders" or "catch".
  bool sticky_actions = false;  // Whether the name asks for them, as "ALE/Pong-v5" does.

  bool operator==(const Level&) const = default;
};

// Needs no game installed. For an unknown name, suggests the nearest.
absl::StatusOr<Level> FindLevel(const std::string& name);

// Whether two names mean one level, as "pong" and "PongNoFrameskip-v4" do.
bool IsSameLevel(const std::string& a, const std::string& b);

absl::StatusOr<std::unique_ptr<Environment>> MakeEnvironment(const EnvironmentOptions& options,
                                                             uint64_t seed);

}  // namespace springbok
