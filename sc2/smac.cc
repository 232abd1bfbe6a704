#include "sc2/smac.h"

#include <utility>

#include "common/random.h"
#include "sc2/battle.h"
#include "sc2/session.h"

namespace springbok::sc2 {
namespace {

// For the map's script to place the units.
constexpr int kMusteringLoops = 200;

Sc2Options SmacOptions(const SmacMap& map, Sc2Options options) {
  options.players = 2;
  options.race = map.race;
  options.bot_race = map.enemy_race;
  return options;
}

// Its episodes are all one game to StarCraft II: the map places new units once all are dead.
class Smac final : public SeatedGame {
 public:
  Smac(const SmacMap& map, const EnvironmentOptions& options, std::optional<int> port,
       uint64_t seed)
      : SeatedGame({.spec = SpecOf(map), .has_time_limit = true, .seats = map.allies}),
        path_(absl::StrCat("SMAC_Maps/", map.name)),
        most_steps_(map.steps),
        step_loops_(options.num_action_repeats),
        seed_(seed),
        random_(seed),
        session_(SmacOptions(map, options.sc2), port),
        battle_(map) {}

  absl::Status CheckFiles() const { return session_.CheckFiles(path_); }

  absl::Status Begin(const Table& table) override {
    if (session_.IsWorn(episodes_) || !session_.connected()) {
      created_ = false;
      SB_RETURN_IF_ERROR(session_.Connect());
    }
    if (const absl::Status started = StartEpisode(); !started.ok()) return session_.Lose(started);
    Ask(table, 0, SeatState::kActs);
    return absl::OkStatus();
  }

  void StartPlaying(const Table& table) override {
    api::Request request;
    for (int seat = 0; seat < info().seats; ++seat)
      battle_.Command(seat, table.action(seat).choices[0], *request.mutable_action());
    sent_ = session_.client().Send(request);
    if (sent_.ok()) sent_ = SendStep(step_loops_);
  }

  absl::Status Play(const Table& table) override {
    const absl::StatusOr<float> reward = sent_.ok() ? ReceiveReward() : sent_;
    if (!reward.ok()) return session_.Lose(reward.status());
    const bool decided = battle_.verdict() != Battle::Verdict::kUndecided;
    const bool over = ++steps_ == most_steps_ || decided;
    // The clock is not among the features, so running out of time is no part of the task.
    Ask(table, *reward,
        decided ? SeatState::kTerminated
        : over  ? SeatState::kTruncated
                : SeatState::kActs);
    won_ = battle_.verdict() == Battle::Verdict::kWon;
    return over ? session_.KeepReplay(path_, seed_, episodes_++) : absl::OkStatus();
  }

  Info LastInfo() const override { return {{kSuccessKey, won_ ? 1 : 0}}; }
  void SetHeartbeat(const Heartbeat& heartbeat) override { session_.set_heartbeat(heartbeat); }
  CommandCounts TakeCounts() override { return std::exchange(counts_, {}); }

 private:
  absl::Status StartEpisode() {
    steps_ = 0;
    const int64_t needed = int64_t{most_steps_} * step_loops_ + kMusteringLoops;
    const bool reused = created_ && simulated_ + needed < kLastLoop;
    SB_RETURN_IF_ERROR(reused ? KillAll() : Create());
    for (int waited = 0; waited < kMusteringLoops; ++waited) {
      SB_RETURN_IF_ERROR(SendStep(waited > 0 ? 1 : reused ? 2 : 0));
      SB_ASSIGN_OR_RETURN(const api::ResponseObservation* seen, ReceiveObservation());
      if (battle_.Muster(seen->observation().raw_data())) return absl::OkStatus();
    }
    if (episodes_ > 0) return absl::UnavailableError("did not place the units of a new episode");
    return BadInput("the map ", path_, " does not have the units that SMAC's has");
  }

  absl::Status Create() {
    SB_RETURN_IF_ERROR(
        session_.CreateAndJoin(path_, static_cast<uint32_t>(random_.Next())).status());
    api::Request request;
    request.mutable_game_info();
    SB_ASSIGN_OR_RETURN(const api::Response* reply, session_.client().Call(request));
    battle_.ReadTerrain(reply->game_info().start_raw());
    created_ = true;
    simulated_ = 0;
    return absl::OkStatus();
  }

  absl::Status KillAll() {
    api::Request request;
    api::DebugKillUnit& kill = *request.mutable_debug()->add_debug()->mutable_kill_unit();
    for (const uint64_t tag : battle_.LivingTags()) kill.add_tag(tag);
    return session_.client().Call(request).status();
  }

  // And asks for an observation, which is all that it does for no loops.
  absl::Status SendStep(int loops) {
    api::Request request;
    request.mutable_step()->set_count(loops);
    stepped_ = loops > 0;
    simulated_ += loops;
    if (stepped_) SB_RETURN_IF_ERROR(session_.client().Send(request));
    request.mutable_observation();
    return session_.client().Send(request);
  }

  absl::StatusOr<const api::ResponseObservation*> ReceiveObservation() {
    if (stepped_) SB_RETURN_IF_ERROR(session_.client().Receive().status());
    SB_ASSIGN_OR_RETURN(const api::Response* reply, session_.client().Receive());
    if (session_.client().status() == api::ended)
      return absl::UnavailableError("ended a game that SMAC's maps never end");
    return &reply->observation();
  }

  absl::StatusOr<float> ReceiveReward() {
    SB_ASSIGN_OR_RETURN(const api::Response* reply, session_.client().Receive());
    for (const int result : reply->action().result()) {
      ++counts_.commands;
      counts_.rejected_commands += result != api::Success;
    }
    SB_ASSIGN_OR_RETURN(const api::ResponseObservation* seen, ReceiveObservation());
    counts_.action_errors += seen->action_errors_size();
    return battle_.Update(seen->observation().raw_data());
  }

  void Ask(const Table& table, float reward, SeatState state) const {
    const std::vector<ObservationSpec>& tensors = info().spec.observations;
    for (int seat = 0; seat < info().seats; ++seat) {
      battle_.Observe(seat,
                      {reinterpret_cast<float*>(table.frame(seat, 0)),
                       static_cast<size_t>(tensors[0].elements())},
                      {table.frame(seat, 1), tensors[1].frame_bytes()});
      table.turns()[seat] = {reward, state};
    }
  }

  const std::string path_;
  const int most_steps_;
  const int step_loops_;
  const uint64_t seed_;
  Random random_;
  Session session_;
  Battle battle_;
  CommandCounts counts_;
  absl::Status sent_;
  bool stepped_ = false;
  bool created_ = false;
  bool won_ = false;
  int64_t simulated_ = 0;  // Loops since the game was created.
  int64_t episodes_ = 0;
  int steps_ = 0;  // Of this episode.
};

}  // namespace

absl::StatusOr<std::unique_ptr<SeatedGame>> MakeSmac(const std::string& map,
                                                     const EnvironmentOptions& options,
                                                     const GameSetup& setup) {
  SB_ASSIGN_OR_RETURN(const SmacMap found, FindSmacMap(map));
  SB_ASSIGN_OR_RETURN(const std::optional<int> port, PrepareSession(options.sc2, setup.number));
  auto game = std::make_unique<Smac>(found, options, port, setup.seed);
  SB_RETURN_IF_ERROR(game->CheckFiles());
  return game;
}

}  // namespace springbok::sc2
