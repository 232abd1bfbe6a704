// A DeepMind Lab level as an environment.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "envs/dmlab/library.h"
#include "envs/environment.h"
#include "envs/options.h"

namespace springbok::dmlab {

inline constexpr int kInstructionWords = 16;
inline constexpr int kWordBuckets = 1000;

// Splits at white space, and hashes each word to 1 to kWordBuckets. The rest of `ids` is 0.
// More words than `ids` holds are bad input.
absl::Status HashWords(std::string_view text, std::span<int32_t> ids);

// Yaw, pitch, strafe, move, fire, jump and crouch.
using Controls = std::array<int, 7>;
// The set of 9, or of 15.
std::span<const Controls> ActionSet(int size);

// An engine with its settings made and the level's script loaded, before its first episode.
absl::StatusOr<std::unique_ptr<Library>> OpenLevel(const fs::path& runfiles,
                                                   const std::string& script,
                                                   const EnvironmentOptions& options,
                                                   const LevelCacheParams& cache);

// Over some faults DMLab exits the process, so call Rehearse first.
absl::StatusOr<std::unique_ptr<Environment>> MakeGame(const fs::path& runfiles,
                                                      const std::string& script,
                                                      const EnvironmentOptions& options,
                                                      uint64_t seed);

}  // namespace springbok::dmlab
