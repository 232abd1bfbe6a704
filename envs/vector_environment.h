// All of an actor's games behind one interface, which works on the rollout's batch in place.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/batch.h"
#include "common/info.h"
#include "envs/environment.h"
#include "envs/seats.h"

namespace springbok {

// Which game to make.
struct GameSetup {
  std::string level;
  uint64_t seed = 0;   // Decides all its episodes.
  int64_t number = 0;  // Among all the games of the run.

  bool operator==(const GameSetup&) const = default;
};

struct GameInfo {
  Spec spec;
  std::vector<std::string> notes;  // As Environment::Notes.
  bool has_time_limit = false;     // As Environment::HasTimeLimit.
  // A step that ends an episode leaves its last frames, and the next step is kRestarted.
  bool restarts_take_a_step = false;
  int seats = 0;  // If it has any, it is played through VectorEnvironment::seated.
};

// How a step left a whole game. A game may last several episodes, such as one for each life.
enum class GameState : uint8_t {
  kPlaying,
  kOver,
  kLost,  // As when its process died. The step is written as a termination with no reward.
  // The step ignored its action, and began an episode. It is written likewise, and is not learnt
  // from.
  kRestarted,
};

inline std::array<Columns, 2> HalvesOf(int columns) {
  return {{{0, columns / 2}, {columns / 2, columns - columns / 2}}};
}

// VectorEnvironment::Step in two calls, for one of HalvesOf the batch, so that the caller can work
// while those games step. Steps are finished in the order in which they were started.
class HalfStepping {
 public:
  virtual absl::Status StartStep(const Batch& batch, int t, Columns half) = 0;
  virtual absl::Status FinishStep(Batch& batch, int t, Columns half,
                                  std::span<GameState> states) = 0;

 protected:
  ~HalfStepping() = default;
};

// A game for each column of a batch, driven by one thread at a time. The batch must have the games'
// spec, or that spec without its observations if none are wanted. After any error but Load's, the
// environment can only be destroyed.
class VectorEnvironment {
 public:
  virtual ~VectorEnvironment() = default;

  // Before the first Load, says which game each column is likely to get, so that they can be made
  // together.
  virtual void Expect(std::span<const GameSetup> /*games*/) {}
  // Closes the game in `column` and makes another there, which then needs a Reset. The column after
  // the last adds one. Bad input means that the level cannot load here: the column is then empty,
  // and must be loaded before the next Step.
  virtual absl::StatusOr<GameInfo> Load(int column, const GameSetup& game) = 0;

  // Begins an episode in one column, whether or not one is running, and writes its first frames as
  // those of observation t.
  virtual absl::Status Reset(Batch& batch, int t, int column) = 0;

  // Steps every game with its action in row t + 1, and writes that row's rewards, outcomes and
  // frames, and each column's entry of `states`. Where an episode ends, the next is begun and the
  // frames are its first; a truncated episode's last frames go to batch.finals(). Linking the
  // stacks is left to the caller.
  virtual absl::Status Step(Batch& batch, int t, std::span<GameState> states) = 0;
  // Null unless the games step in another process.
  virtual HalfStepping* halves() { return nullptr; }
  // Null unless the games that are loaded have seats. It then takes the place of those three.
  virtual SeatedGames* seated() { return nullptr; }

  // How a game looks to a person. Empty if it has no more to show than its observation.
  virtual absl::StatusOr<Picture> Show(int column) = 0;
  // Of the game that has ended in this column, once the next has begun.
  virtual Info TakeInfo(int /*column*/) { return {}; }
  // Of all games, since the last call.
  virtual CommandCounts TakeCounts() { return {}; }
};

// The action that a Step at t takes.
inline ActionView ActionAt(const Batch& batch, int t, int column) {
  return {batch.Choices(t + 1, column), batch.Values(t + 1, column)};
}

inline std::pair<int, int> PlaceOfFinal(const FinalObservation& last) {
  return {last.step, last.column};
}

// Keeps the frames of observation t + 1 as the last of an episode that step t truncated. The
// batch's finals stay in order of step and then column.
void KeepFinalObservation(Batch& batch, int t, int column);

}  // namespace springbok
