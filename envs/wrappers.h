// Environments around other environments.
#pragma once

#include <memory>
#include <utility>

#include "envs/vector_adapter.h"
#include "envs/vector_environment.h"

namespace springbok {

// Passes every call on. It has no halves, whose steps would go round it. Games with seats do go
// round it, and have SeatRules instead.
class VectorWrapper : public VectorEnvironment {
 public:
  void Expect(std::span<const GameSetup> games) override { inner_->Expect(games); }
  absl::StatusOr<GameInfo> Load(int column, const GameSetup& game) override {
    return inner_->Load(column, game);
  }
  absl::Status Reset(Batch& batch, int t, int column) override {
    return inner_->Reset(batch, t, column);
  }
  absl::Status Step(Batch& batch, int t, std::span<GameState> states) override {
    return inner_->Step(batch, t, states);
  }
  SeatedGames* seated() override { return inner_->seated(); }
  absl::StatusOr<Picture> Show(int column) override { return inner_->Show(column); }
  Info TakeInfo(int column) override { return inner_->TakeInfo(column); }
  CommandCounts TakeCounts() override { return inner_->TakeCounts(); }

 protected:
  explicit VectorWrapper(std::unique_ptr<VectorEnvironment> inner) : inner_(std::move(inner)) {}

 private:
  std::unique_ptr<VectorEnvironment> inner_;
};

// Truncates each game at this many steps, counted over all its lives.
std::unique_ptr<VectorEnvironment> WithStepLimit(std::unique_ptr<VectorEnvironment> inner,
                                                 int64_t steps);

inline constexpr int64_t kEndlessSteps = 100'000;
// For a game that has reached those.
absl::Status HasNoEnd(const std::string& level);

// For a test: a game that has no time limit and seems to have no end is bad input.
std::unique_ptr<VectorEnvironment> WithEndCheck(std::unique_ptr<VectorEnvironment> inner);

// Makes the same games, with one Watchdog over the making, playing and closing of them all. Only
// one of them may be in use at a time.
GameFactory WithWatchdog(GameFactory make, double timeout_seconds);

}  // namespace springbok
