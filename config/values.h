// The types that settings have, and their text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "envs/options.h"
#include "kernels/loss.h"
#include "kernels/optimizer.h"
#include "learner/batching/update_schedule.h"
#include "model/compute.h"
#include "model/plan.h"

namespace springbok {

enum class Mode { kTrain, kTest };
enum class PolicyLoss { kVtrace, kPpo };
enum class Job { kLearner, kActor };
enum class InferencePlace { kActor, kLearner };
enum class SyncChoice { kGlobal, kLocal };
enum class OpponentChoice { kAuto, kSelf, kLeague };
enum class TestOpponent { kSelf, kRandom };
enum class Sc2Players { kAuto, kOne, kTwo };
enum class Sc2Difficulty {
  kVeryEasy,
  kEasy,
  kMedium,
  kMediumHard,
  kHard,
  kHarder,
  kVeryHard,
  kCheatVision,
  kCheatMoney,
  kCheatInsane
};

// A built-in torso, or one from a file.
struct ModelChoice {
  Architecture architecture = Architecture::kAuto;
  std::string file;

  bool operator==(const ModelChoice&) const = default;
};

// Whether a value that may be a word or a path is a path: it has a dot or a slash.
bool NamesFile(std::string_view value);

// It may be written as 1e9.
std::optional<int64_t> ParseWholeNumber(std::string_view text);
// With commas between them, and perhaps in brackets as Python writes a list or a tuple.
std::optional<std::vector<int64_t>> ParseWholeNumbers(std::string_view text);
// With 15 digits at most, or 17 if those do not read back as the same number.
std::string FormatNumber(double value);

// `choices` are separated by '|'.
std::optional<int> FindChoice(std::string_view choices, std::string_view text);
std::string ChoiceAt(std::string_view choices, int index);

}  // namespace springbok
