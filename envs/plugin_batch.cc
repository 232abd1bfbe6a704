#include "envs/plugin_batch.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "envs/timeouts.h"

namespace springbok {
namespace {

class BatchedPlugin final : public VectorEnvironment {
 public:
  BatchedPlugin(const SpringbokBatchApi& api, Plugin plugin, double timeout_seconds,
                Heartbeat heartbeat)
      : api_(api),
        plugin_(std::move(plugin)),
        heartbeat_(std::move(heartbeat)),
        watchdog_(timeout_seconds) {}
  ~BatchedPlugin() override {
    watchdog_.Guard(Watchdog::Call::kClose, [&] {
      games_.reset();
      return true;
    });
  }

  void Expect(std::span<const GameSetup> games) override {
    for (const GameSetup& game : games) seeds_.push_back(game.seed);
  }

  absl::StatusOr<GameInfo> Load(int column, const GameSetup& game) override {
    if (seeds_.empty()) seeds_ = {game.seed};
    if (column != loaded_++ || column >= std::ssize(seeds_))
      return Failure("a batched plug-in's games cannot be replaced");
    if (column == 0) {
      SB_ASSIGN_OR_RETURN(games_, watchdog_.Guard(Watchdog::Call::kMake, [&] {
        return PluginBatch::Create(api_, plugin_, seeds_);
      }));
    }
    return GameInfo{games_->spec(), plugin_.Notes(games_->spec())};
  }

  absl::Status Reset(Batch& batch, int t, int column) override {
    SB_RETURN_IF_ERROR(heartbeat_());
    return watchdog_.Guard(Watchdog::Call::kReset,
                           [&] { return games_->Reset(column, FramesAt(batch, t)); });
  }

  absl::Status Step(Batch& batch, int t, std::span<GameState> states) override {
    SB_RETURN_IF_ERROR(heartbeat_());
    const BatchView& view = batch.view();
    Outcome* outcomes = view.outcomes + view.row(t + 1, 0);
    const ActionView first = ActionAt(batch, t, 0);
    SB_RETURN_IF_ERROR(watchdog_.Guard(Watchdog::Call::kStep, [&] {
      return games_->Step(first.choices.data(), first.values.data(), FramesAt(batch, t + 1),
                          view.rewards + view.row(t + 1, 0), outcomes);
    }));
    std::ranges::fill(states, GameState::kPlaying);
    for (int column = 0; column < view.columns; ++column) {
      if (outcomes[column] == Outcome::kRunning) continue;
      states[column] = GameState::kOver;
      if (outcomes[column] == Outcome::kTruncated) KeepFinalObservation(batch, t, column);
      SB_RETURN_IF_ERROR(Reset(batch, t + 1, column));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Picture> Show(int column) override { return games_->Show(column); }

 private:
  std::span<const SpringbokFrames> FramesAt(const Batch& batch, int t) {
    frames_.clear();
    for (int i = 0; i < std::ssize(batch.spec().observations); ++i)
      frames_.push_back({batch.Frame(i, t, 0).data(), std::ssize(batch.Frames(i, 0))});
    return frames_;
  }

  const SpringbokBatchApi& api_;
  Plugin plugin_;
  Heartbeat heartbeat_;
  Watchdog watchdog_;
  std::vector<uint64_t> seeds_;
  int loaded_ = 0;
  std::optional<PluginBatch> games_;
  std::vector<SpringbokFrames> frames_;
};

}  // namespace

absl::StatusOr<PluginBatch> PluginBatch::Create(const SpringbokBatchApi& api, const Plugin& plugin,
                                                std::span<const uint64_t> seeds) {
  const std::vector<SpringbokOption> list = plugin.OptionList();
  const auto count = static_cast<int32_t>(seeds.size());
  void* created = nullptr;
  SB_RETURN_IF_ERROR(PluginStatus(api, api.create(list.data(), static_cast<int32_t>(list.size()),
                                                  seeds.data(), count, &created)));
  PluginBatch batch(api, created, count);
  SB_ASSIGN_OR_RETURN(batch.spec_, ReadPluginSpec(*api.spec(created)));
  return batch;
}

absl::Status PluginBatch::Reset(int game, std::span<const SpringbokFrames> frames) {
  return PluginStatus(*api_,
                      api_->reset(instance_.get(), game, frames.empty() ? nullptr : frames.data()));
}

absl::Status PluginBatch::Step(const int32_t* choices, const float* values,
                               std::span<const SpringbokFrames> frames, float* rewards,
                               Outcome* outcomes) {
  std::fill_n(rewards, count_, 0.0F);
  std::fill_n(outcomes, count_, Outcome::kRunning);
  SB_RETURN_IF_ERROR(PluginStatus(
      *api_, api_->step(instance_.get(), choices, values, frames.empty() ? nullptr : frames.data(),
                        rewards, reinterpret_cast<int32_t*>(outcomes))));
  for (int game = 0; game < count_; ++game) {
    SB_RETURN_IF_ERROR(CheckReward(rewards[game]));
    if (outcomes[game] != Outcome::kRunning)
      SB_RETURN_IF_ERROR(CheckPluginOutcome(static_cast<int32_t>(outcomes[game])));
  }
  return absl::OkStatus();
}

Picture PluginBatch::Show(int game) {
  int32_t height = 0, width = 0;
  const uint8_t* rgb =
      api_->picture ? api_->picture(instance_.get(), game, &height, &width) : nullptr;
  return ReadPluginPicture(rgb, height, width);
}

std::unique_ptr<VectorEnvironment> MakeBatchedPlugin(const SpringbokBatchApi& api, Plugin plugin,
                                                     double timeout_seconds, Heartbeat heartbeat) {
  return std::make_unique<BatchedPlugin>(api, std::move(plugin), timeout_seconds,
                                         std::move(heartbeat));
}

}  // namespace springbok
