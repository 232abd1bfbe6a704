#include "envs/gym/vector.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "absl/log/log.h"
#include "common/spec_json.h"
#include "common/text.h"
#include "envs/gym/host.h"
#include "envs/gym/slots.h"
#include "envs/own_options.h"
#include "envs/python.h"

namespace springbok::gym {
namespace {

// What would reset, replace or repeat one game alone, which a vector environment cannot do.
std::string_view NeedsSingleGames(const EnvironmentOptions& options) {
  if (options.max_episode_steps > 0) return "--max_episode_steps";
  if (options.num_action_repeats > 1) return "--num_action_repeats";
  return options.several_levels ? "several levels" : "";
}

class HostedGames final : public VectorEnvironment, private HalfStepping, private SeatedGames {
 public:
  HostedGames(EnvironmentOptions options, Heartbeat heartbeat)
      : options_(std::move(options)), heartbeat_(std::move(heartbeat)) {}

  void Expect(std::span<const GameSetup> games) override {
    expected_ = static_cast<int>(games.size());
  }

  absl::StatusOr<GameInfo> Load(int column, const GameSetup& game) override {
    SB_RETURN_IF_ERROR(CheckMayLoadCode(options_, game.level));
    if (host_ == nullptr) {
      SB_ASSIGN_OR_RETURN(const fs::path python, FindPython(options_.python));
      SB_ASSIGN_OR_RETURN(slots_, Slots::Make());
      SB_ASSIGN_OR_RETURN(host_,
                          Host::Start(python, slots_->descriptor(), options_.timeout_seconds));
    }
    if (column == std::ssize(levels_)) levels_.emplace_back();
    levels_[column] = game.level;
    infos_.resize(levels_.size());
    SB_ASSIGN_OR_RETURN(const std::string_view reply,
                        host_->Ask('M', MakeRequest(column, game), game.level));
    const auto made = nlohmann::json::parse(reply);
    GameInfo info = {made.at("spec").get<Spec>(), made.at("notes").get<std::vector<std::string>>(),
                     made.at("has_time_limit").get<bool>(),
                     made.at("restarts_take_a_step").get<bool>(), made.value("seats", 0)};
    SB_RETURN_IF_ERROR(Validate(info.spec));
    SB_RETURN_IF_ERROR(
        slots_->Map(info.spec, static_cast<int>(levels_.size()) * std::max(info.seats, 1)));
    spec_ = info.spec;
    seats_ = info.seats;
    return info;
  }

  absl::Status Reset(Batch& batch, int t, int column) override {
    SB_RETURN_IF_ERROR(Send('R', {column, 1}));
    SB_RETURN_IF_ERROR(AwaitInfos('R', column));
    return ReadFrames(slots_->frames(column), batch, t, column);
  }

  absl::Status Step(Batch& batch, int t, std::span<GameState> states) override {
    SB_RETURN_IF_ERROR(StartStep(batch, t, batch.all_columns()));
    return FinishStep(batch, t, batch.all_columns(), states);
  }

  HalfStepping* halves() override { return InHalves() ? this : nullptr; }
  SeatedGames* seated() override { return seats_ > 0 ? this : nullptr; }

  Info TakeInfo(int column) override { return std::exchange(infos_[column], {}); }

  absl::StatusOr<Picture> Show(int column) override {
    SB_RETURN_IF_ERROR(Send('P', {column, 1}));
    SB_ASSIGN_OR_RETURN(const std::string_view reply, host_->Await('P', levels_[column]));
    std::array<int32_t, 2> size = {};
    if (reply.size() < sizeof size) return Picture();
    std::memcpy(size.data(), reply.data(), sizeof size);
    return Picture{size[0], size[1], {reply.begin() + sizeof size, reply.end()}};
  }

 private:
  bool InHalves() const { return options_.step_in_halves && expected_ > 1; }

  absl::Status StartStep(const Batch& batch, int t, Columns columns) override {
    WriteActions(batch, t, columns);
    return Send('S', columns);
  }

  absl::Status FinishStep(Batch& batch, int t, Columns columns,
                          std::span<GameState> states) override {
    SB_RETURN_IF_ERROR(AwaitInfos('S', columns.first));
    const BatchView& view = batch.view();
    for (int column = columns.first; column < columns.end(); ++column) {
      const Slots::Result result = slots_->result(column);
      SB_RETURN_IF_ERROR(CheckReward(result.reward));
      const bool restarted = result.outcome == Slots::kRestarted;
      const auto outcome = restarted ? Outcome::kTerminated : static_cast<Outcome>(result.outcome);
      view.rewards[view.row(t + 1, column)] = result.reward;
      view.outcomes[view.row(t + 1, column)] = outcome;
      states[column] = outcome == Outcome::kRunning ? GameState::kPlaying
                       : restarted                  ? GameState::kRestarted
                                                    : GameState::kOver;
      if (outcome == Outcome::kTruncated) {
        SB_RETURN_IF_ERROR(ReadFrames(slots_->final_frames(column), batch, t + 1, column));
        KeepFinalObservation(batch, t, column);
      }
      SB_RETURN_IF_ERROR(ReadFrames(slots_->frames(column), batch, t + 1, column));
    }
    return absl::OkStatus();
  }

  absl::Status Begin(const Batch& batch, std::span<const int> games,
                     std::span<Turn> turns) override {
    SB_RETURN_IF_ERROR(heartbeat_());
    SB_RETURN_IF_ERROR(
        host_->Send('B', {reinterpret_cast<const char*>(games.data()), games.size_bytes()}));
    SB_RETURN_IF_ERROR(AwaitInfos('B', 0));
    for (const int game : games)
      SB_RETURN_IF_ERROR(TakeTurns(batch, {game * seats_, seats_}, turns));
    return absl::OkStatus();
  }

  absl::Status Play(const Batch& batch, std::span<Turn> turns) override {
    WriteActions(batch, 0, batch.all_columns());
    SB_RETURN_IF_ERROR(Send('S', {0, static_cast<int>(levels_.size())}));
    SB_RETURN_IF_ERROR(AwaitInfos('S', 0));
    return TakeTurns(batch, batch.all_columns(), turns);
  }

  absl::Status TakeTurns(const Batch& batch, Columns seats, std::span<Turn> turns) const {
    for (int column = seats.first; column < seats.end(); ++column) {
      const Slots::Result result = std::exchange(slots_->result(column), {});
      const auto state = static_cast<SeatState>(result.outcome);
      turns[column] = {result.reward, state};
      if (state == SeatState::kActs || state == SeatState::kTruncated)
        SB_RETURN_IF_ERROR(ReadFrames(slots_->frames(column), batch, 1, column));
    }
    return absl::OkStatus();
  }

  void WriteActions(const Batch& batch, int t, Columns columns) const {
    for (int column = columns.first; column < columns.end(); ++column) {
      const ActionView action = ActionAt(batch, t, column);
      std::ranges::copy(action.choices, slots_->choices(column));
      std::ranges::copy(action.values, slots_->values(column));
    }
  }

  absl::Status AwaitInfos(char request, int column) {
    SB_ASSIGN_OR_RETURN(const std::string_view reply, host_->Await(request, levels_[column]));
    if (reply.empty()) return absl::OkStatus();
    const auto said = nlohmann::json::parse(reply);
    for (const nlohmann::json& entry : said.at("infos")) infos_.at(entry.at(0)) = entry.at(1);
    for (const nlohmann::json& warning : said.at("warnings"))
      LOG(WARNING) << Printable(warning.get<std::string>(), 800);
    return absl::OkStatus();
  }

  // How many games a vector environment would have that begins at this column.
  int GroupSize(int column) const {
    const Columns first_half = HalvesOf(expected_)[0];
    const int end = InHalves() && column < first_half.end() ? first_half.end() : expected_;
    return std::max(end - column, 1);
  }

  std::string MakeRequest(int column, const GameSetup& game) const {
    const nlohmann::json request = {{"column", column},
                                    {"count", GroupSize(column)},
                                    {"level", game.level},
                                    {"options", options_.own},
                                    {"pickle", options_.pickle},
                                    {"info_keys", options_.info_keys},
                                    {"seed", game.seed},
                                    {"repeats", options_.num_action_repeats},
                                    {"open_bounds", options_.open_action_bounds},
                                    {"pictures", options_.wants_pictures},
                                    {"vector_env", options_.vector_env},
                                    {"actors_games", options_.games_per_actor},
                                    {"needs_single_games", NeedsSingleGames(options_)},
                                    {"reading",
                                     {{"image_layout", options_.image_layout},
                                      {"text_tokens", options_.text_tokens},
                                      {"action_mask", options_.action_mask}}}};
    return request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  absl::Status Send(char request, Columns columns) {
    SB_RETURN_IF_ERROR(heartbeat_());
    return host_->Send(request, {reinterpret_cast<const char*>(&columns), sizeof columns});
  }

  absl::Status ReadFrames(const std::byte* from, const Batch& batch, int t, int column) const {
    const size_t count = std::min(spec_.observations.size(), batch.spec().observations.size());
    for (int i = 0;
         const ObservationSpec& observation : std::span(spec_.observations).first(count)) {
      const std::span<std::byte> frame =
          batch.Frame(i++, t, column).first(observation.frame_bytes());
      std::memcpy(frame.data(), from, frame.size());
      from += frame.size();
      if (!observation.Allows(frame)) return Failure("the environment's observation is not finite");
    }
    return absl::OkStatus();
  }

  EnvironmentOptions options_;
  Heartbeat heartbeat_;
  int expected_ = 0;
  Spec spec_;
  int seats_ = 0;
  std::unique_ptr<Slots> slots_;
  std::unique_ptr<Host> host_;
  // By column.
  std::vector<std::string> levels_;
  std::vector<Info> infos_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> MakeVector(EnvironmentOptions options, Heartbeat heartbeat) {
  return std::make_unique<HostedGames>(std::move(options), std::move(heartbeat));
}

}  // namespace springbok::gym
