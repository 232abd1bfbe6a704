#include "tests/sc2/referee.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <thread>
#include <utility>

namespace stand_in {
namespace {

constexpr uint32_t kLastLoop = 1 << 19;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string Contents(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

}  // namespace

Referee::Referee(std::filesystem::path maps)
    : maps_(std::move(maps)),
      recording_(Variable("STAND_IN_RECORDING")),
      log_(Variable("STAND_IN_LOG"), std::ios::app) {
  std::istringstream faults(Variable("STAND_IN_FAULTS"));
  for (std::string kind, count;
       std::getline(faults, kind, '@') && std::getline(faults, count, ',');) {
    faults_[kind] = std::stoi(count);
  }
  if (recording_.empty()) return;
  world_.emplace("Simple64", Rival::kBot, 1);
  status_ = api::in_game;
}

bool Referee::Due(const std::string& fault, int64_t count) const {
  return faults_.contains(fault) && count % faults_.at(fault) == 0;
}

std::optional<std::string> Referee::Answer(const api::Request& request) {
  api::Response reply;
  steps_ += request.has_step();
  restarts_ += request.has_restart_game();
  const auto due = [&](const char* fault) { return request.has_step() && Due(fault, steps_); };
  if (due("die") || request.has_quit()) {
    Note(request.has_quit() ? "quit" : "die");
    std::puts("Fatal error: e_errorIdMemory");
    std::exit(request.has_quit() ? 0 : 3);
  }
  if (due("hang") || (request.has_restart_game() && Due("hang_restart", restarts_))) return {};
  if (request.has_restart_game() && Due("slow_restart", restarts_))
    std::this_thread::sleep_for(std::chrono::seconds(6));
  if (due("garbage")) return "\xff\xff\xff not a reply";
  if (due("huge")) return std::string(size_t{65} << 20, 'x');
  if (due("limit")) simulated_ = kLastLoop;
  if ((due("early") || due("stub")) && status_ == api::in_game) {
    world_->End(api::Victory);
    status_ = api::ended;
    result_late_ = due("early");
    stub_due_ = due("stub");
  }

  if (IsLegal(request)) {
    Serve(request, reply);
  } else if (status_ == api::ended && (request.has_step() || request.has_action())) {
    reply.add_error(request.has_step() ? "Game has already ended"
                                       : "Not supported if game has already ended");
  } else {
    reply.add_error("That request is not legal in status " + api::Status_Name(status_));
    Note("refused request " + std::to_string(request.request_case()));
  }
  reply.set_id(request.id() + (due("wrong_id") ? 7 : 0));
  reply.set_status(status_);
  return reply.SerializeAsString();
}

bool Referee::IsLegal(const api::Request& request) const {
  const auto in = [&](std::initializer_list<api::Status> allowed) {
    return std::ranges::count(allowed, status_) > 0;
  };
  switch (request.request_case()) {
    case api::Request::kPing:
      return true;
    case api::Request::kCreateGame:
      return other_ == nullptr && in({api::launched, api::ended, api::in_game});
    case api::Request::kSaveMap:
      return in({api::launched, api::init_game});
    case api::Request::kJoinGame:
      return in({api::init_game}) ||
             (in({api::launched}) && request.join_game().has_server_ports());
    case api::Request::kRestartGame:
      return other_ == nullptr && in({api::in_game, api::ended});
    case api::Request::kDebug:
    case api::Request::kStep:
    case api::Request::kAction:
      return in({api::in_game});
    case api::Request::kObservation:
    case api::Request::kGameInfo:
    case api::Request::kData:
    case api::Request::kSaveReplay:
    case api::Request::kLeaveGame:
      return in({api::in_game, api::ended});
    default:
      return false;
  }
}

void Referee::Serve(const api::Request& request, api::Response& reply) {
  if (!recording_.empty() && (request.has_game_info() || request.has_observation())) {
    const auto file = recording_ / (request.has_game_info() ? "game_info.pb" : "observation.pb");
    if (reply.ParseFromString(Contents(file)) && reply.response_case() != 0) return;
  }
  if (request.has_ping()) {
    reply.mutable_ping()->set_game_version("4.10.0.stand-in");
    reply.mutable_ping()->set_base_build(75689);
  } else if (request.has_create_game()) {
    Create(request.create_game(), *reply.mutable_create_game());
  } else if (request.has_join_game()) {
    Join(request.join_game(), *reply.mutable_join_game());
  } else if (request.has_restart_game()) {
    Note("restart");
    world_->Restart();
    reply.mutable_restart_game()->set_need_hard_reset(simulated_ > kLastLoop / 2);
    status_ = api::in_game;
  } else if (request.has_action()) {
    api::ResponseAction& results = *reply.mutable_action();
    for (const api::Action& action : request.action().actions()) {
      const bool rejected = Due("reject", ++commands_);
      results.add_result(rejected ? api::Error
                                  : world_->Command(action.action_raw().unit_command(), player_));
      if (other_ && !rejected) *commands_since_step_.add_actions() = action;
    }
  } else if (request.has_debug()) {
    reply.mutable_debug();
    for (const api::DebugCommand& command : request.debug().debug()) {
      for (const uint64_t tag : command.kill_unit().tag()) world_->Kill(tag);
    }
  } else if (request.has_save_map()) {
    reply.mutable_save_map();
    saved_maps_[request.save_map().map_path()] = request.save_map().map_data();
  } else if (request.has_step()) {
    Step(request.step().count(), *reply.mutable_step());
  } else if (request.has_observation()) {
    Observe(*reply.mutable_observation());
  } else if (request.has_game_info()) {
    world_->Describe(*reply.mutable_game_info());
  } else if (request.has_data()) {
    World::Describe(*reply.mutable_data());
  } else if (request.has_save_replay()) {
    reply.mutable_save_replay()->set_data("MPQ\x1b, from the stand-in");
  } else {
    reply.mutable_leave_game();
    if (std::exchange(other_, nullptr)) Note("leave");
    status_ = api::launched;
  }
}

// A map's file holds its name, and after it " alone" if it has no place for a second player. As on
// Linux, a relative path starts from maps/, not from the Maps/ that the game comes with.
void Referee::Create(const api::RequestCreateGame& request, api::ResponseCreateGame& reply) {
  const api::LocalMap& map = request.local_map();
  const std::filesystem::path file = maps_ / map.map_path();
  const std::optional<std::string> found =
      map.has_map_data() ? map.map_data() : ReadMap(map.map_path());
  if (!found) {
    reply.set_error(api::ResponseCreateGame::InvalidMapPath);
    return reply.set_error_details("map_path '" + file.string() + "' file doesn't exist.");
  }
  const std::string& contents = *found;
  const std::string name = contents.substr(0, contents.find(' '));
  if (!World::HasMap(name)) return reply.set_error(api::ResponseCreateGame::InvalidMapData);
  if (contents.ends_with(" alone") && request.player_setup_size() > 1) {
    return reply.set_error(api::ResponseCreateGame::InvalidPlayerSetup);
  }
  if (request.player_setup().empty() || request.player_setup(0).type() != api::Participant) {
    return reply.set_error(api::ResponseCreateGame::InvalidPlayerSetup);
  }
  const api::PlayerSetup& last = *request.player_setup().rbegin();
  const bool bot = last.type() == api::Computer;
  Note("create " + name +
       (bot ? " " + api::Race_Name(last.race()) + " " + api::Difficulty_Name(last.difficulty())
            : ""));
  const bool agents = !bot && request.player_setup_size() > 1;
  hosted_ = agents ? std::optional(request) : std::nullopt;
  world_.emplace(name, bot ? Rival::kBot : Rival::kNone, request.random_seed());
  simulated_ = 0;
  status_ = api::init_game;
}

std::optional<std::string> Referee::ReadMap(const std::string& path) const {
  if (saved_maps_.contains(path)) return saved_maps_.at(path);
  if (std::filesystem::exists(maps_ / path)) return Contents(maps_ / path);
  return std::nullopt;
}

// Both sides must give the same ports, and each must find the map by its path.
void Referee::JoinOther(const api::RequestJoinGame& request, api::ResponseJoinGame& reply) {
  if (!request.has_server_ports() || request.client_ports_size() != 1)
    return reply.set_error(api::ResponseJoinGame::MissingPorts);
  std::unique_ptr<Lockstep> other =
      Lockstep::Meet(hosted_.has_value(), request.server_ports().game_port());
  const std::string ports =
      request.server_ports().SerializeAsString() + request.client_ports(0).SerializeAsString();
  if (!other || other->Exchange(ports) != ports)
    return reply.set_error(api::ResponseJoinGame::NetworkError);
  api::RequestCreateGame game = hosted_.value_or(api::RequestCreateGame());
  const std::string theirs = other->Exchange(game.SerializeAsString()).value_or("");
  if (!hosted_ && !game.ParseFromString(theirs))
    return reply.set_error(api::ResponseJoinGame::NetworkError);
  const std::optional<std::string> map = ReadMap(game.local_map().map_path());
  if (!map) return reply.set_error(api::ResponseJoinGame::MapDoesNotExist);
  player_ = std::exchange(hosted_, {}) ? 1 : 2;
  Note("join as player " + std::to_string(player_));
  world_.emplace(map->substr(0, map->find(' ')), Rival::kAgent, game.random_seed());
  other_ = std::move(other);
  commands_since_step_.Clear();
  simulated_ = 0;
  reply.set_player_id(player_);
  status_ = api::in_game;
}

// Waits until the other side has been sent its step. One that has gone has lost.
void Referee::TakeOthersCommands(uint32_t count) {
  const std::string loops = std::to_string(count);
  const std::optional<std::string> theirs =
      other_->Exchange(loops) == loops
          ? other_->Exchange(std::exchange(commands_since_step_, {}).SerializeAsString())
          : std::nullopt;
  api::RequestAction commands;
  if (!theirs || !commands.ParseFromString(*theirs))
    return world_->End(player_ == 1 ? api::Victory : api::Defeat);
  for (const api::Action& action : commands.actions())
    world_->Command(action.action_raw().unit_command(), 3 - player_);
}

void Referee::Join(const api::RequestJoinGame& request, api::ResponseJoinGame& reply) {
  if (!request.has_race()) return reply.set_error(api::ResponseJoinGame::MissingParticipation);
  if (!request.options().raw()) return reply.set_error(api::ResponseJoinGame::MissingOptions);
  if (hosted_ || status_ == api::launched) return JoinOther(request, reply);
  player_ = 1;
  Note("join " + api::Race_Name(request.race()));
  reply.set_player_id(1);
  status_ = world_->result() ? api::ended : api::in_game;
}

void Referee::Step(uint32_t count, api::ResponseStep& reply) {
  if (other_) TakeOthersCommands(count);
  for (; count > 0 && !world_->result() && simulated_ < kLastLoop; --count, ++simulated_) {
    world_->Tick();
  }
  reply.set_simulation_loop(simulated_);
  if (world_->result()) status_ = api::ended;
}

void Referee::Observe(api::ResponseObservation& reply) {
  if (std::exchange(stub_due_, false)) {
    reply.mutable_observation()->set_game_loop(UINT32_MAX);
  } else {
    world_->Observe(*reply.mutable_observation(), player_);
    for (api::ActionError& error : world_->TakeErrors())
      *reply.add_action_errors() = std::move(error);
  }
  if (status_ != api::ended || std::exchange(result_late_, false)) return;
  const api::Result ours = *world_->result();
  const api::Result theirs = ours == api::Tie       ? ours
                             : ours == api::Victory ? api::Defeat
                                                    : api::Victory;
  for (const auto& [player, result] : {std::pair(2, theirs), std::pair(1, ours)}) {
    api::PlayerResult& entry = *reply.add_player_result();
    entry.set_player_id(player);
    entry.set_result(result);
  }
}

}  // namespace stand_in
