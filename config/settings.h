// The three forms that settings take. Both structs have a field for each row of config/table.inc.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/status.h"
#include "config/values.h"

namespace springbok {

// Names and values as text: for a file, a checkpoint, the wire or a child's command line.
using Flags = std::map<std::string, std::string>;

// Where the user wrote a flag. kRunConfig is a run's own config.flags.
enum class FlagSource { kCommandLine, kFlagfile, kRunConfig };

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments make a declaration.
#define SB_GROUP(title)

// Some of the settings: those that were given, that a checkpoint holds or that a learner sent.
struct Settings {
#define SB_SETTING(type, name, ...) std::optional<type> name;
#include "config/table.inc"
#undef SB_SETTING

  // By name, for those that ParseArguments read.
  std::map<std::string_view, FlagSource> sources;
};

// A value for every setting. Resolve makes it.
struct Config {
#define SB_SETTING(type, name, ...) type name = {};
#include "config/table.inc"
#undef SB_SETTING
};

#undef SB_GROUP
// NOLINTEND(bugprone-macro-parentheses)

// Where a setting's value goes, and what it means to a run.
enum Scope : unsigned {
  kInConfig = 1,  // The run's config.flags.
  kInCheckpoint = 2,
  kToActors = 4,
  kBindsActors = 8,    // An actor that was given another value refuses to start.
  kUnchanging = 16,    // A resumed run may not change it.
  kToOwnActors = 32,   // Those that this process starts get it on their command line.
  kShapesTask = 64,    // It changes what the environment does, and so what a return means.
  kShapesInput = 128,  // Even its default is refused for a level that would ignore it.

  kProcess = 0,
  kLocal = kInConfig,  // Paths and hardware: never taken from a peer or a checkpoint.
  kHandedOn = kLocal | kToOwnActors,
  kStored = kInConfig | kInCheckpoint,
  kSuggested = kStored | kToActors,
  kAgreed = kSuggested | kBindsActors,
  kFixed = kAgreed | kUnchanging,
};

// Whether a text was given, and is not empty.
inline bool IsSet(const std::optional<std::string>& text) { return text && !text->empty(); }

// Those that have a bit of `scope`.
Settings Select(const Settings& settings, unsigned scope);
// `settings`, with what it lacks taken from `fallback`.
Settings Merge(Settings settings, const Settings& fallback);
// `settings`, with the plain default for what it lacks, whatever the level.
Settings WithPlainDefaults(Settings settings);

Settings ToSettings(const Config& config);
// `settings` must have every value.
Config ToConfig(const Settings& settings);

// In canonical spelling.
Flags ToFlags(const Settings& settings);
Flags ToFlags(const Config& config, unsigned scope);
// Checks and takes those that have a bit of `scope`. Unknown names, which a later release may have
// written, are left out.
absl::StatusOr<Settings> FromFlags(const Flags& flags, unsigned scope);

}  // namespace springbok
