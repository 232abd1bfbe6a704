// From the flags that were given to a value for every flag.
#pragma once

#include <string>
#include <string_view>

#include "app/arguments.h"
#include "levels/registry.h"

namespace springbok {

// Those whose flag has the bit `scope`. Names that are not flags are dropped.
Settings Select(const Settings& settings, unsigned scope);

// Whether that flag was given a value other than its default.
bool IsSet(const Settings& given, const std::string& name);

// Whether that flag changes what the environment does, and so what a return means.
bool ShapesTask(const std::string& name);
// Of such flags, those that mean something to this family's levels.
Settings TaskSettings(const Settings& settings, Family family);

// Of those given, the flags that an actor needs on its own command line.
Settings FlagsForOwnActors(const Settings& given);

// Refuses a flag with the bit `scope` whose given value is not the one that `owner` has.
absl::Status CheckSame(const Settings& given, const Settings& theirs, unsigned scope,
                       std::string_view owner);

// Refuses a given flag that would change another family's levels, but not this one's, unless the
// run has always had that value.
absl::Status CheckApplies(const Settings& given, const Settings& inherited, Family family);

// A checkpoint's settings, as defaults for a command that may name another level or optimizer. Only
// what belonged to the old level or optimizer is left out.
absl::StatusOr<Settings> Inherit(const Settings& given, const Settings& stored);

// With --deterministic, defaults are those of a machine with this many cores.
inline constexpr int kDeterministicCores = 2;

// `cores` are those of one learner and its actors. In rising order: defaults, `inherited` from a
// checkpoint or the learner, `given`.
absl::StatusOr<Settings> Resolve(const Settings& given, const Settings& inherited, int cores);

// All the defaults that a flag can have, in words; empty if it has none.
std::string DescribeDefault(const std::string& name);

}  // namespace springbok
