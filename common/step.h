#pragma once

#include <cstdint>

namespace springbok {

// How a step left its episode. Only kTerminated stops bootstrapping.
enum class Outcome : int32_t { kRunning = 0, kTerminated = 1, kTruncated = 2 };

// What became of the commands that a game was sent, and what it could not show.
struct CommandCounts {
  int64_t commands = 0;
  int64_t rejected_commands = 0;  // Commands that the game refused at once.
  int64_t action_errors = 0;      // Commands that were taken, and failed later.
  int64_t hidden_entities = 0;    // Entities that had no row in their table, over all observations.

  CommandCounts& operator+=(const CommandCounts& other) {
    commands += other.commands;
    rejected_commands += other.rejected_commands;
    action_errors += other.action_errors;
    hidden_entities += other.hidden_entities;
    return *this;
  }
  bool operator==(const CommandCounts&) const = default;
};

// The choice of an action head that a step did not use, and of every head before an episode's
// first step.
inline constexpr int32_t kUnused = -1;

// The logit of a choice that is not allowed. It is finite, so that 0 * log 0 stays 0.
inline constexpr float kMaskedLogit = -1e30F;

// A Gaussian's log standard deviation is `limit * tanh(output / limit)`, with one limit for a
// negative output and another for a positive one. A deviation that depends on the state can shrink
// in one update, and leave every action that the actors took unlikely, so it has a closer limit.
inline constexpr float kLogDeviationBelow = 2.3F;
inline constexpr float kStateIndependentLogDeviationBelow = 10;
inline constexpr float kLogDeviationAbove = 1;

}  // namespace springbok
