// From the settings that were given to a value for every one.
#pragma once

#include "config/settings.h"

namespace springbok {

// With --deterministic, defaults are those of a machine with this many cores.
inline constexpr int kDeterministicCores = 2;

// In rising order: defaults, `inherited` from a checkpoint or the learner, `given`. Local settings
// are never inherited. `cores` are those of one learner and its actors. Without the `spec`, the
// defaults that depend on it are provisional.
absl::StatusOr<Config> Resolve(const Settings& given, const Settings& inherited, int cores,
                               const Spec* spec = nullptr);

}  // namespace springbok
