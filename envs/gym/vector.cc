#include "envs/gym/vector.h"

#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/spec_json.h"
#include "envs/gym/host.h"
#include "envs/own_options.h"
#include "envs/python.h"

namespace springbok::gym {
namespace {

template <typename T>
std::string_view BytesOf(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// Removes the reply's first bytes and returns them.
absl::StatusOr<std::string_view> TakeBytes(std::string_view& reply, size_t size) {
  if (reply.size() < size) return Failure("Python's reply is too short");
  const std::string_view taken = reply.substr(0, size);
  reply.remove_prefix(size);
  return taken;
}

// What comes before a game's frames in the reply to a step.
struct StepRecord {
  float reward;
  Outcome outcome;
};

class HostedGames final : public VectorEnvironment {
 public:
  HostedGames(EnvironmentOptions options, Heartbeat heartbeat)
      : options_(std::move(options)), heartbeat_(std::move(heartbeat)) {}

  absl::StatusOr<GameInfo> Load(int column, const GameSetup& game) override {
    const std::string id(absl::StripPrefix(game.level, "gym:"));
    if (absl::StrContains(id, ':')) SB_RETURN_IF_ERROR(CheckMayLoadCode(options_, game.level));
    if (host_ == nullptr) {
      SB_ASSIGN_OR_RETURN(const fs::path python, FindPython(options_.python));
      SB_ASSIGN_OR_RETURN(host_, Host::Start(python, options_.timeout_seconds));
    }
    if (column == std::ssize(levels_)) levels_.emplace_back();
    levels_[column] = game.level;
    SB_ASSIGN_OR_RETURN(const std::string_view reply,
                        host_->Ask('M', MakeRequest(column, id, game.seed), game.level));
    const auto made = nlohmann::json::parse(reply);
    GameInfo info = {made.at("spec").get<Spec>(), made.at("notes").get<std::vector<std::string>>(),
                     made.at("has_time_limit").get<bool>()};
    SB_RETURN_IF_ERROR(Validate(info.spec));
    frame_bytes_ = 0;
    for (const ObservationSpec& observation : info.spec.observations)
      frame_bytes_ += observation.frame_bytes();
    return info;
  }

  absl::Status Reset(Batch& batch, int t, int column) override {
    SB_ASSIGN_OR_RETURN(std::string_view reply, Ask('R', BytesOf<int32_t>({&column, 1}), column));
    return ReadFrames(reply, batch, t, column);
  }

  absl::Status Step(Batch& batch, int t, std::span<GameState> states) override {
    actions_.clear();
    for (int column = 0; column < batch.shape().columns; ++column) {
      const ActionView action = ActionAt(batch, t, column);
      actions_.append(BytesOf(action.choices)).append(BytesOf(action.values));
    }
    SB_ASSIGN_OR_RETURN(std::string_view reply, Ask('S', actions_, 0));
    for (int column = 0; column < batch.shape().columns; ++column) {
      SB_RETURN_IF_ERROR(ReadStep(reply, batch, t, column, states[column]));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Picture> Show(int column) override {
    SB_ASSIGN_OR_RETURN(const std::string_view reply,
                        Ask('P', BytesOf<int32_t>({&column, 1}), column));
    std::array<int32_t, 2> size = {};
    if (reply.size() < sizeof size) return Picture();
    std::memcpy(size.data(), reply.data(), sizeof size);
    return Picture{size[0], size[1], {reply.begin() + sizeof size, reply.end()}};
  }

 private:
  std::string MakeRequest(int column, const std::string& id, uint64_t seed) const {
    const nlohmann::json request = {{"column", column},
                                    {"id", id},
                                    {"options", options_.own},
                                    {"seed", seed},
                                    {"repeats", options_.num_action_repeats},
                                    {"open_bounds", options_.open_action_bounds},
                                    {"pictures", options_.wants_pictures},
                                    {"reading",
                                     {{"image_layout", options_.image_layout},
                                      {"text_tokens", options_.text_tokens},
                                      {"action_mask", options_.action_mask}}}};
    return request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  // A slow request is reported under the level of `column`.
  absl::StatusOr<std::string_view> Ask(char request, std::string_view payload, int column) {
    SB_RETURN_IF_ERROR(heartbeat_());
    return host_->Ask(request, payload, levels_[column]);
  }

  absl::Status ReadStep(std::string_view& reply, Batch& batch, int t, int column,
                        GameState& state) const {
    StepRecord record = {};
    SB_ASSIGN_OR_RETURN(const std::string_view bytes, TakeBytes(reply, sizeof record));
    std::memcpy(&record, bytes.data(), bytes.size());
    SB_RETURN_IF_ERROR(ReadFrames(reply, batch, t + 1, column));
    SB_RETURN_IF_ERROR(CheckReward(record.reward));
    const BatchView& view = batch.view();
    view.rewards[view.row(t + 1, column)] = record.reward;
    view.outcomes[view.row(t + 1, column)] = record.outcome;
    state = record.outcome == Outcome::kRunning ? GameState::kPlaying : GameState::kOver;
    if (state == GameState::kPlaying) return absl::OkStatus();
    if (record.outcome == Outcome::kTruncated) KeepFinalObservation(batch, t, column);
    return ReadFrames(reply, batch, t + 1, column);
  }

  absl::Status ReadFrames(std::string_view& reply, const Batch& batch, int t, int column) const {
    SB_ASSIGN_OR_RETURN(std::string_view frames, TakeBytes(reply, frame_bytes_));
    for (int i = 0; const ObservationSpec& observation : batch.spec().observations) {
      const std::span<std::byte> frame = batch.Frame(i++, t, column);
      frames.remove_prefix(frames.copy(reinterpret_cast<char*>(frame.data()), frame.size()));
      if (!observation.Allows(frame)) return Failure("the environment's observation is not finite");
    }
    return absl::OkStatus();
  }

  EnvironmentOptions options_;
  Heartbeat heartbeat_;
  std::unique_ptr<Host> host_;
  std::vector<std::string> levels_;  // By column.
  size_t frame_bytes_ = 0;           // Of one frame of every observation.
  std::string actions_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> MakeVector(EnvironmentOptions options, Heartbeat heartbeat) {
  return std::make_unique<HostedGames>(std::move(options), std::move(heartbeat));
}

}  // namespace springbok::gym
