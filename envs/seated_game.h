// One native game with seats, and the VectorEnvironment that is made of such games.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "envs/vector_environment.h"

namespace springbok {

// One game's part of the arguments of SeatedGames.
class Table {
 public:
  Table(const Batch& batch, int first_column, std::span<Turn> turns)
      : batch_(batch), first_(first_column), turns_(turns) {}

  ActionView action(int seat) const { return ActionAt(batch_, 0, first_ + seat); }
  std::byte* frame(int seat, int observation) const {
    return batch_.Frame(observation, 1, first_ + seat).data();
  }
  // From one seat's frame to the next seat's.
  int64_t stride(int observation) const { return std::ssize(batch_.Frames(observation, first_)); }
  std::span<Turn> turns() const { return turns_; }

 private:
  const Batch& batch_;
  int first_;
  std::span<Turn> turns_;
};

// Driven by one thread at a time. Its seed, given at creation, decides all its games.
class SeatedGame {
 public:
  virtual ~SeatedGame() = default;

  const GameInfo& info() const { return info_; }
  // Both calls give kUnavailable if the game was lost. Begin may then be tried again.
  virtual absl::Status Begin(const Table& table) = 0;
  virtual absl::Status Play(const Table& table) = 0;
  // Comes before each Play, for a game that simulates in another process.
  virtual void StartPlaying(const Table& /*table*/) {}

  // Of the game that has just ended.
  virtual Info LastInfo() const { return {}; }
  // These three are as in Environment.
  virtual absl::StatusOr<Picture> Show() { return Picture(); }
  virtual void SetHeartbeat(const Heartbeat& /*heartbeat*/) {}
  virtual CommandCounts TakeCounts() { return {}; }

 protected:
  explicit SeatedGame(GameInfo info) : info_(std::move(info)) {}

 private:
  GameInfo info_;
};

using SeatedFactory = std::function<absl::StatusOr<std::unique_ptr<SeatedGame>>(const GameSetup&)>;

// Treats lost games and the heartbeat as a VectorAdapter does.
std::unique_ptr<VectorEnvironment> MakeSeatedVector(SeatedFactory make, Heartbeat heartbeat);

}  // namespace springbok
