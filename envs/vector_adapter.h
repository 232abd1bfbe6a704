#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <utility>
#include <vector>

#include "envs/losses.h"
#include "envs/vector_environment.h"

namespace springbok {

using GameFactory = std::function<absl::StatusOr<std::unique_ptr<Environment>>(const GameSetup&)>;

// Makes a VectorEnvironment of single Environments, which it steps one after another. A game that
// is lost is begun again, and one that is lost too often in a row is an error.
class VectorAdapter : public VectorEnvironment {
 public:
  // `heartbeat` is called before each reset and each Step, between games that are slow, and by
  // games while they wait. An error of its own is returned unchanged. Expected games are made on so
  // many threads at once.
  VectorAdapter(GameFactory make, Heartbeat heartbeat, int making_threads = 1)
      : make_(std::move(make)), heartbeat_(std::move(heartbeat)), making_threads_(making_threads) {}
  VectorAdapter(const VectorAdapter&) = delete;
  VectorAdapter& operator=(const VectorAdapter&) = delete;

  void Expect(std::span<const GameSetup> games) override;
  absl::StatusOr<GameInfo> Load(int column, const GameSetup& game) override;
  absl::Status Reset(Batch& batch, int t, int column) override;
  absl::Status Step(Batch& batch, int t, std::span<GameState> states) override;
  absl::StatusOr<Picture> Show(int column) override { return environment(column).Show(); }
  CommandCounts TakeCounts() override;

 protected:
  Environment& environment(int column) { return *columns_[column].environment; }

 private:
  struct Column {
    std::unique_ptr<Environment> environment;
    int losses = 0;       // Since its last unbroken unroll.
    bool broken = false;  // A step of this unroll lost its game.
  };

  using Made = absl::StatusOr<std::unique_ptr<Environment>>;

  Made Make(const GameSetup& game);
  absl::Status StepColumn(Batch& batch, int t, int column, GameState& state);
  void EndUnroll();
  ObservationView FramesAt(const Batch& batch, int t, int column);

  GameFactory make_;
  GamesHeartbeat heartbeat_;
  int making_threads_;
  std::deque<GameSetup> expected_;
  std::deque<std::future<Made>> making_;  // The first of those.
  std::vector<Column> columns_;
  std::vector<std::byte*> frames_;
};

}  // namespace springbok
