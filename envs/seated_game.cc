#include "envs/seated_game.h"

#include <algorithm>
#include <vector>

#include "common/clock.h"
#include "envs/losses.h"

namespace springbok {
namespace {

// A game that has played so many steps since its last loss is taken to work again.
constexpr int kStepsOfRecovery = 32;

class SeatedVector final : public VectorEnvironment, private SeatedGames {
 public:
  SeatedVector(SeatedFactory make, Heartbeat heartbeat)
      : make_(std::move(make)), heartbeat_(std::move(heartbeat)) {}

  absl::StatusOr<GameInfo> Load(int column, const GameSetup& game) override {
    if (column == std::ssize(games_)) games_.emplace_back();
    games_[column] = {};
    SB_ASSIGN_OR_RETURN(games_[column].game, make_(game));
    games_[column].game->SetHeartbeat(heartbeat_.ForGame());
    return games_[column].game->info();
  }

  absl::Status Reset(Batch& /*batch*/, int /*t*/, int /*column*/) override { return NeedsSeats(); }
  absl::Status Step(Batch& /*batch*/, int /*t*/, std::span<GameState> /*states*/) override {
    return NeedsSeats();
  }
  SeatedGames* seated() override { return this; }

  absl::StatusOr<Picture> Show(int column) override { return games_[column].game->Show(); }
  Info TakeInfo(int column) override { return std::exchange(games_[column].info, {}); }
  CommandCounts TakeCounts() override {
    CommandCounts counts;
    for (const Entry& entry : games_) counts += entry.game->TakeCounts();
    return counts;
  }

 private:
  struct Entry {
    std::unique_ptr<SeatedGame> game;
    Info info;
    int losses = 0;
    int64_t steps = 0;  // Since the last loss.
  };

  static absl::Status NeedsSeats() { return Failure("a game with seats was played without them"); }

  Table TableOf(const Batch& batch, int game, std::span<Turn> turns) const {
    const int seats = games_[game].game->info().seats;
    const int first = game * seats;
    return {batch, first, turns.subspan(first, seats)};
  }

  absl::Status Begin(const Batch& batch, std::span<const int> games,
                     std::span<Turn> turns) override {
    for (const int game : games) {
      Entry& entry = games_[game];
      entry.info = entry.game->LastInfo();
      const Table table = TableOf(batch, game, turns);
      for (bool lost = true; lost;) {
        std::ranges::fill(table.turns(), Turn());
        SB_RETURN_IF_ERROR(BeatIfDue());
        SB_ASSIGN_OR_RETURN(lost, WasLost(entry, entry.game->Begin(table)));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Play(const Batch& batch, std::span<Turn> turns) override {
    for (int game = 0; const Entry& entry : games_)
      entry.game->StartPlaying(TableOf(batch, game++, turns));
    for (int game = 0; Entry& entry : games_) {
      const Table table = TableOf(batch, game++, turns);
      SB_RETURN_IF_ERROR(BeatIfDue());
      SB_ASSIGN_OR_RETURN(const bool lost, WasLost(entry, entry.game->Play(table)));
      if (lost) std::ranges::fill(table.turns(), Turn{0, SeatState::kLost});
      if (++entry.steps == kStepsOfRecovery) entry.losses = 0;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> WasLost(Entry& entry, const absl::Status& status) const {
    SB_RETURN_IF_ERROR(heartbeat_.interruption());
    if (status.ok()) return false;
    if (!absl::IsUnavailable(status)) return status;
    entry.steps = 0;
    SB_RETURN_IF_ERROR(WaitAfterLoss(++entry.losses, status));
    return true;
  }

  absl::Status BeatIfDue() {
    const int64_t now = ClockTick();
    return std::exchange(tick_, now) == now ? absl::OkStatus() : heartbeat_.Beat();
  }

  SeatedFactory make_;
  GamesHeartbeat heartbeat_;
  int64_t tick_ = 0;
  std::vector<Entry> games_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> MakeSeatedVector(SeatedFactory make, Heartbeat heartbeat) {
  return std::make_unique<SeatedVector>(std::move(make), std::move(heartbeat));
}

}  // namespace springbok
