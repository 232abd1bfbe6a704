// The flags: Abseil holds their types, defaults and values, and this table the rest.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/flags/declare.h"
#include "common/status.h"

namespace springbok {

using Text = std::string;

// A whole number that may be written as 1e9.
struct Count {
  Count(int64_t number = 0) : value(number) {}  // NOLINT(google-explicit-constructor)
  int64_t value;
};
bool AbslParseFlag(std::string_view text, Count* count, std::string* error);
std::string AbslUnparseFlag(Count count);

// Where a flag's value goes.
enum Scope : unsigned {
  kInConfig = 1,  // The run's config.flags.
  kInCheckpoint = 2,
  kToActors = 4,
  kBindsActors = 8,   // An actor that was given another value refuses to start.
  kUnchanging = 16,   // A resumed run may not change it.
  kToOwnActors = 32,  // Those that this process starts get it on their command line.

  kProcess = 0,
  kLocal = kInConfig,  // Paths and hardware: never taken from a peer or a checkpoint.
  kHandedOn = kLocal | kToOwnActors,
  kStored = kInConfig | kInCheckpoint,
  kSuggested = kStored | kToActors,
  kAgreed = kSuggested | kBindsActors,
  kFixed = kAgreed | kUnchanging,
};

struct Rule {
  bool numeric = false;
  double least = 0;
  double most = 0;
  std::string_view choices;  // Separated by '|'.
  bool or_file = false;      // Then a name with a dot or a slash will do too.
};

struct FlagInfo {
  std::string_view group;
  std::string_view name;
  std::string_view type;
  unsigned scope = kProcess;
  Rule rule;

  bool is_switch() const { return type == "bool"; }
  std::string help() const;
  std::string default_value() const;
  // What the rule allows, in words; empty if anything goes.
  std::string Allowed() const;
};

std::span<const FlagInfo> AllFlags();
// Null if there is none.
const FlagInfo* FindFlag(std::string_view name);

// Checks `text`, makes it the flag's current value, and returns its canonical spelling.
absl::StatusOr<std::string> SetFlag(const FlagInfo& flag, std::string_view text);
// Whether that value of such a flag names a file.
bool NamesFile(std::string_view value);
// Which of the flag's choices its current value is, or -1.
int ChoiceIndex(std::string_view name);

}  // namespace springbok

// Abseil wants flags at global scope, where their types must be visible.
using springbok::Count;
using springbok::Text;

#define SB_GROUP(title)
#define SB_FLAG(type, name, ...) ABSL_DECLARE_FLAG(type, name);
#include "app/flag_list.inc"
#undef SB_FLAG
#undef SB_GROUP
