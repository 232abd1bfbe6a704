#include "sc2/game.h"

#include <utility>

#include "common/random.h"
#include "sc2/participant.h"

namespace springbok::sc2 {
namespace {

class Game final : public Environment {
 public:
  Game(Scenario scenario, const EnvironmentOptions& options, std::optional<int> port, uint64_t seed)
      : Environment(SpecOf(scenario)),
        scenario_(std::move(scenario)),
        seed_(seed),
        random_(seed),
        side_(scenario_, options, port),
        session_(side_.session()) {}

  absl::Status CheckFiles() const { return session_.CheckFiles(scenario_.map); }

  // Sends the requests of the next Step, which must take the same action, and does not wait.
  void StartStep(ActionView action) {
    if (!sent_ && session_.connected() && spec().Allows(action.choices))
      sent_ = side_.SendStep(action);
  }

  void SetHeartbeat(const Heartbeat& heartbeat) override { session_.set_heartbeat(heartbeat); }
  CommandCounts TakeCounts() override { return side_.TakeCounts(); }

 private:
  absl::Status Begin(ObservationView out) override {
    if (std::exchange(sent_, {}) || session_.IsWorn(episodes_) || !session_.connected()) {
      created_ = false;
      SB_RETURN_IF_ERROR(session_.Connect());
    }
    if (const absl::Status started = StartEpisode(); !started.ok()) return session_.Lose(started);
    side_.Write(out);
    return absl::OkStatus();
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    StartStep(action);
    const absl::Status sent = *std::exchange(sent_, {});
    absl::StatusOr<StepResult> result = sent.ok() ? side_.ReceiveStep() : sent;
    if (!result.ok()) return session_.Lose(result.status());
    side_.Write(out);
    if (result->outcome != Outcome::kRunning)
      SB_RETURN_IF_ERROR(session_.KeepReplay(scenario_.map, seed_, episodes_++));
    return result;
  }

  // Restarting is far quicker than creating, but is only known to work for a mini-game.
  absl::StatusOr<bool> Restart() {
    if (!created_ || session_.with_bot() || !side_.CanPlayAgain()) return false;
    api::Request request;
    request.mutable_restart_game();
    const absl::StatusOr<const api::Response*> reply = session_.client().Call(request);
    if (absl::IsFailedPrecondition(reply.status())) return false;
    SB_RETURN_IF_ERROR(reply.status());
    return !(*reply)->restart_game().has_error() && !(*reply)->restart_game().need_hard_reset();
  }

  absl::Status StartEpisode() {
    SB_ASSIGN_OR_RETURN(const bool restarted, Restart());
    if (!restarted) {
      SB_ASSIGN_OR_RETURN(
          const uint32_t player,
          session_.CreateAndJoin(scenario_.map, static_cast<uint32_t>(random_.Next())));
      SB_RETURN_IF_ERROR(side_.Enter(player));
      created_ = true;
    }
    SB_ASSIGN_OR_RETURN(const bool running, side_.BeginEpisode(session_.with_bot()));
    if (running) return absl::OkStatus();
    if (scenario_.general && !session_.with_bot() && episodes_ == 0)
      return BadInput("a game alone on ", scenario_.map, " ends at once; it needs --sc2_players=2");
    return absl::UnavailableError("ended a game as soon as it began");
  }

  const Scenario scenario_;
  const uint64_t seed_;
  Random random_;
  Participant side_;
  Session& session_;
  bool created_ = false;
  int64_t episodes_ = 0;
  std::optional<absl::Status> sent_;  // While a step's replies are still to be read.
};

class ConcurrentGames final : public VectorAdapter {
 public:
  using VectorAdapter::VectorAdapter;

  absl::Status Step(Batch& batch, int t, std::span<GameState> states) override {
    for (int column = 0; column < batch.shape().columns; ++column)
      dynamic_cast<Game&>(environment(column)).StartStep(ActionAt(batch, t, column));
    return VectorAdapter::Step(batch, t, states);
  }
};

}  // namespace

std::unique_ptr<VectorEnvironment> MakeVector(GameFactory make, Heartbeat heartbeat) {
  return std::make_unique<ConcurrentGames>(std::move(make), std::move(heartbeat));
}

absl::StatusOr<std::unique_ptr<Environment>> MakeGame(const std::string& map,
                                                      const EnvironmentOptions& options,
                                                      uint64_t seed, int64_t number) {
  SB_ASSIGN_OR_RETURN(const std::optional<int> port, PrepareSession(options.sc2, number));
  auto game = std::make_unique<Game>(ScenarioOf(map, options.sc2.race), options, port, seed);
  SB_RETURN_IF_ERROR(game->CheckFiles());
  return game;
}

}  // namespace springbok::sc2
