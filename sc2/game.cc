#include "sc2/game.h"

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "common/random.h"
#include "sc2/commands.h"
#include "sc2/session.h"

namespace springbok::sc2 {
namespace {

// The simulation stops for good here, counted from the game's creation.
constexpr int64_t kLastLoop = int64_t{1} << 19;
// The game_loop of an observation that holds nothing but the result.
constexpr uint32_t kStubLoop = UINT32_MAX;

bool SaysEnded(const absl::Status& error) {
  return absl::IsFailedPrecondition(error) && absl::StrContains(error.message(), "already ended");
}

// The seven mini-games are for Terrans.
Sc2Options OptionsFor(const Scenario& scenario, Sc2Options options) {
  if (!scenario.general) options.race = Sc2Race::kTerran;
  return options;
}

class Game final : public Environment {
 public:
  Game(Scenario scenario, const EnvironmentOptions& options, std::optional<int> port, uint64_t seed)
      : Environment(SpecOf(scenario)),
        scenario_(std::move(scenario)),
        options_(OptionsFor(scenario_, options.sc2)),
        // A mini-game ends by its own timer, unless something is wrong.
        max_loops_(options_.max_episode_loops > 0 ? options_.max_episode_loops
                   : scenario_.general            ? scenario_.loops
                                                  : 2 * scenario_.loops),
        step_loops_(options.num_action_repeats),
        seed_(seed),
        random_(seed),
        session_(options_, port) {
    step_.mutable_step()->set_count(step_loops_);
    observe_.mutable_observation();
  }

  absl::Status CheckFiles() const { return session_.CheckFiles(scenario_.map); }

  // Sends the requests of the next Step, which must take the same action, and does not wait.
  void StartStep(ActionView action) {
    if (!sent_ && session_.connected() && spec().Allows(action.choices)) sent_ = SendStep(action);
  }

  void SetHeartbeat(const Heartbeat& heartbeat) override { session_.set_heartbeat(heartbeat); }
  CommandCounts TakeCounts() override { return std::exchange(counts_, {}); }

 private:
  absl::Status Begin(ObservationView out) override {
    const bool worn = options_.relaunch_episodes > 0 && session_.launches() && episodes_ > 0 &&
                      episodes_ % options_.relaunch_episodes == 0;
    if (std::exchange(sent_, {}) || worn || !session_.connected()) {
      created_ = false;
      if (absl::Status reached = session_.Connect(); !reached.ok()) {
        session_.Disconnect();
        return reached;
      }
    }
    if (const absl::Status started = StartEpisode(); !started.ok()) return Lose(started);
    WriteObservation(scenario_, scene_, out);
    return absl::OkStatus();
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    StartStep(action);
    const absl::Status sent = *std::exchange(sent_, {});
    absl::StatusOr<StepResult> result = sent.ok() ? ReceiveStep() : sent;
    if (!result.ok()) return Lose(result.status());
    WriteObservation(scenario_, scene_, out);
    if (result->outcome != Outcome::kRunning) SB_RETURN_IF_ERROR(EndEpisode());
    return result;
  }

  absl::Status Lose(const absl::Status& cause) {
    absl::Status explained = session_.Explain(cause);
    session_.Disconnect();
    return explained;
  }

  // Restarting is far quicker than creating, but is only known to work for a mini-game.
  absl::StatusOr<bool> Restart() {
    if (!created_ || session_.with_bot() || simulated_ + max_loops_ >= kLastLoop) return false;
    api::Request request;
    request.mutable_restart_game();
    const absl::StatusOr<const api::Response*> reply = session_.client().Call(request);
    if (absl::IsFailedPrecondition(reply.status())) return false;
    SB_RETURN_IF_ERROR(reply.status());
    return !(*reply)->restart_game().has_error() && !(*reply)->restart_game().need_hard_reset();
  }

  absl::Status StartEpisode() {
    Client& client = session_.client();
    SB_ASSIGN_OR_RETURN(const bool restarted, Restart());
    if (!restarted) {
      SB_ASSIGN_OR_RETURN(
          player_, session_.CreateAndJoin(scenario_.map, static_cast<uint32_t>(random_.Next())));
      api::Request request;
      request.mutable_game_info();
      SB_ASSIGN_OR_RETURN(const api::Response* info, client.Call(request));
      scene_.area = PlayArea(scenario_, info->game_info());
      created_ = true;
      simulated_ = 0;
    }
    SB_ASSIGN_OR_RETURN(const api::Response* reply, client.Call(observe_));
    const api::Observation& observation = reply->observation().observation();
    if (client.status() == api::ended || observation.game_loop() == kStubLoop) {
      if (scenario_.general && !session_.with_bot() && episodes_ == 0) {
        return BadInput("a game alone on ", scenario_.map,
                        " ends at once; it needs --sc2_players=2");
      }
      return absl::UnavailableError("ended a game as soon as it began");
    }
    pays_score_ = options_.reward == Sc2Reward::kAuto
                      ? !session_.with_bot() || HasOwnScore(observation)
                      : options_.reward == Sc2Reward::kScore;
    loops_ = 0;
    score_ = observation.score().score();
    ReadScene(observation, scenario_.rows, 0, scene_);
    return absl::OkStatus();
  }

  absl::Status SendStep(ActionView action) {
    act_.mutable_action()->clear_actions();
    commanded_ = MakeCommand(
        scenario_, scene_, action.choices,
        *act_.mutable_action()->add_actions()->mutable_action_raw()->mutable_unit_command());
    if (commanded_) SB_RETURN_IF_ERROR(session_.client().Send(act_));
    SB_RETURN_IF_ERROR(session_.client().Send(step_));
    return session_.client().Send(observe_);
  }

  // A command that the game rejects is routine, and still counts as the action taken.
  absl::StatusOr<StepResult> ReceiveStep() {
    Client& client = session_.client();
    loops_ += step_loops_;
    simulated_ += step_loops_;
    bool ended = false;
    for (int replies = commanded_ ? 2 : 1; replies > 0; --replies) {
      const absl::StatusOr<const api::Response*> reply = client.Receive();
      if (reply.ok()) {
        for (const int result : (*reply)->action().result()) {
          ++counts_.commands;
          counts_.rejected_commands += result != api::Success;
        }
        simulated_ = std::max<int64_t>(simulated_, (*reply)->step().simulation_loop());
      } else if (SaysEnded(reply.status()) || client.status() == api::ended) {
        ended = true;
      } else {
        return reply.status();
      }
    }
    SB_ASSIGN_OR_RETURN(const api::Response* reply, client.Receive());
    ended |= client.status() == api::ended;
    // python-sc2 has seen the result come one observation late.
    if (ended && reply->observation().player_result().empty()) {
      SB_ASSIGN_OR_RETURN(reply, client.Call(observe_));
    }
    const StepResult result = See(reply->observation(), ended);
    if (result.outcome == Outcome::kRunning && simulated_ >= kLastLoop) {
      return absl::UnavailableError("reached its limit of 524288 loops");
    }
    return result;
  }

  StepResult See(const api::ResponseObservation& seen, bool ended) {
    StepResult result;
    counts_.action_errors += seen.action_errors_size();
    const api::Observation& observation = seen.observation();
    const bool stub = observation.game_loop() == kStubLoop || !observation.has_raw_data();
    if (!stub) {
      ReadScene(observation, scenario_.rows,
                static_cast<float>(loops_) / std::min(scenario_.loops, max_loops_), scene_);
      counts_.hidden_entities += scene_.hidden;
    }
    if (!stub && pays_score_ && observation.has_score()) {
      const int64_t score = observation.score().score();
      result.reward = static_cast<float>(score - std::exchange(score_, score));
    }
    for (const api::PlayerResult& outcome : seen.player_result()) {
      if (pays_score_ || outcome.player_id() != player_ || !outcome.has_result()) continue;
      result.reward = outcome.result() == api::Victory  ? 1
                      : outcome.result() == api::Defeat ? -1
                                                        : 0;
    }
    if (ended || !seen.player_result().empty() || observation.game_loop() == kStubLoop) {
      result.outcome = Outcome::kTerminated;
    } else if (loops_ >= max_loops_) {
      result.outcome = Outcome::kTruncated;
    }
    return result;
  }

  // The episode is whole by now, so a game that cannot give its replay costs only that.
  absl::Status EndEpisode() {
    const int64_t episode = episodes_++;
    if (options_.replay_dir.empty() || episode % options_.replay_every != 0)
      return absl::OkStatus();
    api::Request request;
    request.mutable_save_replay();
    const absl::StatusOr<const api::Response*> reply = session_.client().Call(request);
    const fs::path file =
        fs::path(options_.replay_dir) / absl::StrFormat("%s-%016x-%d.SC2Replay",
                                                        fs::path(scenario_.map).filename().string(),
                                                        seed_, episode);
    if (reply.ok()) return WriteFileAtomically(file, (*reply)->save_replay().data());
    absl::Status lost = Lose(reply.status());
    if (absl::IsCancelled(lost)) return lost;
    LOG(WARNING) << "a replay was not saved: " << lost.message();
    return absl::OkStatus();
  }

  const Scenario scenario_;
  const Sc2Options options_;
  const int max_loops_;
  const int step_loops_;
  const uint64_t seed_;
  Random random_;
  Session session_;
  api::Request act_;
  api::Request step_;
  api::Request observe_;

  CommandCounts counts_;
  bool created_ = false;
  bool pays_score_ = false;
  uint32_t player_ = 0;
  int64_t simulated_ = 0;  // Loops since the game was created.
  int64_t episodes_ = 0;
  int64_t loops_ = 0;  // Of this episode.
  int64_t score_ = 0;
  Scene scene_;
  std::optional<absl::Status> sent_;  // While a step's replies are still to be read.
  bool commanded_ = false;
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
  SB_ASSIGN_OR_RETURN(const std::vector<int> ports, ParsePorts(options.sc2.ports));
  std::optional<int> port;
  if (!ports.empty()) port = ports[number % ports.size()];
  auto game = std::make_unique<Game>(ScenarioOf(map, options.sc2.race), options, port, seed);
  SB_RETURN_IF_ERROR(game->CheckFiles());
  std::error_code error;
  if (!options.sc2.replay_dir.empty()) fs::create_directories(options.sc2.replay_dir, error);
  if (error) {
    return BadInput("cannot write to --sc2_replay_dir=", options.sc2.replay_dir, ": ",
                    error.message());
  }
  return game;
}

}  // namespace springbok::sc2
