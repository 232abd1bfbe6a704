// Games of several players. Each player has a seat, and all seats have one spec.
#pragma once

#include <cstdint>
#include <span>

#include "common/batch.h"
#include "envs/environment.h"

namespace springbok {

inline constexpr int kMaxSeats = 1024;

// What a step, or the start of a game, has made of one seat. A game is over when no seat acts, and
// that terminates the episode of any that still waits.
enum class SeatState : int32_t {
  kWaits,       // It is not its turn, or it is not in the game.
  kActs,        // Its frames have been written, and the next step takes its action.
  kTerminated,  // It has left the game.
  kTruncated,   // It was cut off, and its frames are its last observation.
  kLost,        // The whole game was, as when its process died.
};

struct Turn {
  float reward = 0;  // Of this step alone, whoever's turn it was.
  SeatState state = SeatState::kWaits;
};

// How a VectorEnvironment's games are played if they have seats. The batch has one step, and a
// column for each seat, game after game. Actions are read from its row 1, and frames are written
// as those of observation 1. Its frames may be longer than the games' own, which come first.
// `turns` has an entry for each column, and those of the games that are played come as Turn().
class SeatedGames {
 public:
  // Begins these games anew, whether or not they are over.
  virtual absl::Status Begin(const Batch& batch, std::span<const int> games,
                             std::span<Turn> turns) = 0;
  // Plays the actions of the seats that act, in every game. None may be over.
  virtual absl::Status Play(const Batch& batch, std::span<Turn> turns) = 0;

 protected:
  ~SeatedGames() = default;
};

// What a run asks of games that have seats.
struct SeatRules {
  int fewest_seats = 0;         // That --opponents needs.
  bool observe_seat = false;    // Each seat sees its number.
  int64_t max_steps = 0;        // Of any one seat, after which the game is cut off; 0 is never.
  bool refuse_endless = false;  // Without that limit, a game that seems to have no end is an error.
};

}  // namespace springbok
