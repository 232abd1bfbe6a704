#include "envs/gym/game.h"

#include <cstring>
#include <nlohmann/json.hpp>

#include "common/spec_json.h"
#include "envs/gym/host.h"
#include "envs/python.h"

namespace springbok::gym {
namespace {

template <typename T>
void Append(std::span<const T> values, std::string& out) {
  out.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

// What the host says of one step. After an episode's end, the next one's first frames follow.
struct Record {
  float reward;
  Outcome outcome;
};

class Game;

struct Shared {
  std::unique_ptr<Host> host;
  std::vector<Game*> told;  // Whose actions are in `request`.
  std::string request;
  int32_t made = 0;
  std::vector<int32_t> dropped;  // Games to close before the next is made.
};

class Game final : public Environment {
 public:
  Game(std::string level, const nlohmann::json& made, std::shared_ptr<Shared> shared)
      : Environment(made.at("spec").get<Spec>()),
        level_(std::move(level)),
        notes_(made.at("notes").get<std::vector<std::string>>()),
        has_time_limit_(made.at("has_time_limit").get<bool>()),
        shared_(std::move(shared)),
        number_(shared_->made++) {
    for (const ObservationSpec& observation : spec().observations)
      frame_bytes_ += observation.frame_bytes();
  }
  ~Game() override {
    if (std::erase(shared_->told, this) > 0) shared_->told.clear();
    shared_->dropped.push_back(number_);
  }

  void Foretell(ActionView action) override {
    if (shared_->told.empty()) shared_->request.clear();
    shared_->told.push_back(this);
    Append<int32_t>({&number_, 1}, shared_->request);
    Append(action.choices, shared_->request);
    Append(action.values, shared_->request);
  }

  absl::StatusOr<Picture> Show() override {
    SB_ASSIGN_OR_RETURN(std::string_view reply, Ask('P'));
    std::array<int32_t, 2> size = {};
    if (reply.size() < sizeof size) return Picture();
    std::memcpy(size.data(), reply.data(), sizeof size);
    return Picture{size[0], size[1], {reply.begin() + sizeof size, reply.end()}};
  }

  std::vector<std::string> Notes() const override { return notes_; }
  bool HasTimeLimit() const override { return has_time_limit_; }

 private:
  absl::Status Begin(ObservationView out) override {
    if (unread_.empty()) {
      SB_ASSIGN_OR_RETURN(unread_, Ask('R'));
    }
    return TakeFrames(out);
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    if (unread_.empty()) {
      if (std::ranges::find(shared_->told, this) == shared_->told.end()) Foretell(action);
      SB_RETURN_IF_ERROR(StepAll());
    }
    Record record = {};
    std::memcpy(&record, unread_.data(), sizeof record);
    unread_.erase(0, sizeof record);
    SB_RETURN_IF_ERROR(TakeFrames(out));
    return StepResult{record.reward, record.outcome};
  }

  absl::Status StepAll() {
    const std::vector<Game*> games = std::exchange(shared_->told, {});
    SB_ASSIGN_OR_RETURN(std::string_view reply, shared_->host->Ask('S', shared_->request, level_));
    for (Game* game : games) {
      Record record = {};
      reply.copy(reinterpret_cast<char*>(&record), sizeof record);
      const size_t size =
          sizeof record + game->frame_bytes_ * (record.outcome == Outcome::kRunning ? 1 : 2);
      if (reply.size() < size) return Failure("Python's reply is too short");
      game->unread_ = reply.substr(0, size);
      reply.remove_prefix(size);
    }
    return absl::OkStatus();
  }

  absl::Status TakeFrames(ObservationView out) {
    for (size_t i = 0, used = 0; i < out.size(); ++i) {
      const ObservationSpec& observation = spec().observations[i];
      used += unread_.copy(reinterpret_cast<char*>(out[i]), observation.frame_bytes(), used);
      if (!observation.Allows({out[i], observation.frame_bytes()}))
        return Failure("the environment's observation is not finite");
    }
    unread_.erase(0, frame_bytes_);
    return absl::OkStatus();
  }

  absl::StatusOr<std::string_view> Ask(char request) {
    return shared_->host->Ask(request, {reinterpret_cast<const char*>(&number_), sizeof number_},
                              level_);
  }

  std::string level_;
  std::vector<std::string> notes_;
  bool has_time_limit_;
  std::shared_ptr<Shared> shared_;
  int32_t number_;
  size_t frame_bytes_ = 0;
  std::string unread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakeGame(const std::string& id,
                                                      const EnvironmentOptions& options,
                                                      uint64_t seed) {
  thread_local std::weak_ptr<Shared> current;
  std::shared_ptr<Shared> shared = current.lock();
  if (shared == nullptr) {
    SB_ASSIGN_OR_RETURN(const fs::path python, FindPython(options.python));
    SB_ASSIGN_OR_RETURN(std::unique_ptr<Host> host, Host::Start(python, options.timeout_seconds));
    current = shared = std::make_shared<Shared>(std::move(host));
  }
  using Json = nlohmann::json;
  const Json request = {{"id", id},
                        {"options", options.own},
                        {"seed", seed},
                        {"dropped", std::exchange(shared->dropped, {})},
                        {"repeats", options.num_action_repeats},
                        {"pictures", options.wants_pictures},
                        {"reading",
                         {{"image_layout", options.image_layout},
                          {"text_tokens", options.text_tokens},
                          {"action_mask", options.action_mask}}}};
  const std::string level = "gym:" + id;
  SB_ASSIGN_OR_RETURN(
      const std::string_view reply,
      shared->host->Ask('M', request.dump(-1, ' ', false, Json::error_handler_t::replace), level));
  auto game = std::make_unique<Game>(level, Json::parse(reply), std::move(shared));
  SB_RETURN_IF_ERROR(Validate(game->spec()));
  return game;
}

}  // namespace springbok::gym
