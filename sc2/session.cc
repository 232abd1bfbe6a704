#include "sc2/session.h"

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "common/clock.h"
#include "common/network.h"
#include "common/signals.h"
#include "common/text.h"
#include "sc2/scenarios.h"

namespace springbok::sc2 {
namespace {

constexpr double kMentionSeconds = 2;
constexpr double kHandshakeSeconds = 10;
constexpr size_t kMaxMapBytes = size_t{256} << 20;

template <typename Reply>
std::string Reason(const Reply& reply) {
  const std::string& details = reply.error_details();
  return absl::StrCat(Reply::Error_Name(reply.error()), details.empty() ? "" : ": ",
                      Printable(details));
}

api::Race RaceOf(Sc2Race race) { return static_cast<api::Race>(static_cast<int>(race) + 1); }

// On Linux the game looks for a relative path under maps/, though its folder is called Maps/.
// Returns the map's path under Maps/, worked out from the path that the game's error quotes. Empty
// if the error quotes none.
std::string UnderCapitalMaps(const api::ResponseCreateGame& refusal, const std::string& path) {
  const std::string& details = refusal.error_details();
  const size_t start = details.find("'/");
  const size_t end = details.rfind("/maps/" + path);
  if (start == std::string::npos || end == std::string::npos || end <= start) return "";
  return absl::StrCat(details.substr(start + 1, end - start - 1), "/Maps/", path);
}

}  // namespace

bool HasOwnScore(const api::Observation& observation) {
  const api::Score& score = observation.score();
  return score.has_score_type() && score.score_type() == api::Score::Curriculum;
}

absl::Status Session::CheckFiles(const std::string& map) const {
  if (launches()) SB_RETURN_IF_ERROR(FindInstall(options_.path).status());
  return FindMap(options_.path, map, /*optional=*/!launches()).status();
}

absl::Status Session::Connect() {
  Disconnect();
  if (launches()) {
    SB_ASSIGN_OR_RETURN(const Install install, FindInstall(options_.path));
    SB_ASSIGN_OR_RETURN(process_, GameProcess::Launch(install, heartbeat_));
  }
  absl::StatusOr<std::unique_ptr<WebSocket>> socket = Open();
  if (!socket.ok()) {
    Disconnect();
    return socket.status();
  }
  if (process_) process_->EndTurn();
  client_.emplace(*std::move(socket), options_.timeout_seconds);
  api::Request ping;
  ping.mutable_ping();
  const absl::StatusOr<const api::Response*> reply = client_->Call(ping);
  if (!reply.ok()) return Lose(reply.status());
  version_ = (*reply)->ping();
  reached_before_ = true;
  return absl::OkStatus();
}

void Session::Disconnect() {
  client_.reset();
  process_.reset();
}

absl::StatusOr<std::unique_ptr<WebSocket>> Session::Open() {
  const auto watch = [this] {
    // Read the clock often, or it would take a long attempt for a pause of this process and not
    // count it.
    opening_.Seconds();
    SB_RETURN_IF_ERROR(heartbeat_());
    return process_ ? process_->Check() : absl::OkStatus();
  };
  opening_.Reset();
  for (bool mentioned = launches();;) {
    auto socket = std::make_unique<WebSocket>(watch);
    absl::Status status =
        socket->Open(port_ ? options_.host : "127.0.0.1", port_ ? *port_ : process_->port(),
                     std::min(kHandshakeSeconds, options_.timeout_seconds));
    if (status.ok()) return socket;
    if (absl::IsCancelled(status)) return status;
    if (const absl::Status alive = watch(); !alive.ok()) return Explain(alive);
    if (absl::IsUnknown(status) || opening_.Seconds() > options_.timeout_seconds)
      return WhyUnreachable(status);
    if (opening_.Seconds() > kMentionSeconds && !std::exchange(mentioned, true)) {
      LOG(INFO) << "waiting up to " << options_.timeout_seconds
                << " seconds (--sc2_timeout_secs): " << WhyUnreachable(status).message();
    }
    SB_RETURN_IF_ERROR(Pause(kPollSeconds / 2));
  }
}

absl::Status Session::WhyUnreachable(const absl::Status& error) const {
  if (launches()) {
    return absl::UnavailableError(absl::StrCat(Name(), " was not ready in ",
                                               options_.timeout_seconds,
                                               " seconds (--sc2_timeout_secs): ", error.message()));
  }
  const std::string where = HostPort{options_.host, *port_}.ToString();
  std::string message = absl::StrCat(where, " ", error.message(), "; is it StarCraft II?");
  if (absl::IsNotFound(error)) {
    message = absl::StrCat("cannot connect to StarCraft II at ", where, ": ", error.message(),
                           "; start it with SC2_x64 -listen ", options_.host, " -port ", *port_);
  } else if (absl::IsAborted(error)) {
    message = absl::StrCat(Name(), " ", error.message(),
                           "; the port is probably busy, as a game takes one client at a time");
  }
  return reached_before_ ? absl::UnavailableError(message) : BadInput(message);
}

std::string Session::Name() const {
  return port_ ? "StarCraft II at " + HostPort{options_.host, *port_}.ToString() : "StarCraft II";
}

bool Session::IsWorn(int64_t episodes) const {
  return options_.relaunch_episodes > 0 && launches() && episodes > 0 &&
         episodes % options_.relaunch_episodes == 0;
}

absl::Status Session::KeepReplay(const std::string& map, uint64_t seed, int64_t episode) {
  if (options_.replay_dir.empty() || episode % options_.replay_every != 0) return absl::OkStatus();
  api::Request request;
  request.mutable_save_replay();
  const absl::StatusOr<const api::Response*> reply = client_->Call(request);
  const fs::path file =
      fs::path(options_.replay_dir) /
      absl::StrFormat("%s-%016x-%d.SC2Replay", fs::path(map).filename().string(), seed, episode);
  if (reply.ok()) return WriteFileAtomically(file, (*reply)->save_replay().data());
  absl::Status lost = Lose(reply.status());
  if (absl::IsCancelled(lost)) return lost;
  LOG(WARNING) << "a replay was not saved: " << lost.message();
  return absl::OkStatus();
}

absl::Status Session::Lose(const absl::Status& cause) {
  absl::Status explained = Explain(cause);
  Disconnect();
  return explained;
}

absl::Status Session::Explain(const absl::Status& error) {
  if (!absl::IsUnavailable(error) && !absl::IsFailedPrecondition(error)) return error;
  // Wait briefly, since a crash closes the connection a moment before the process is seen to exit.
  if (process_) SB_RETURN_IF_ERROR(Pause(kPollSeconds / 2));
  const absl::Status alive = process_ ? process_->Check() : absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(Name(), " ", (alive.ok() ? error : alive).message()));
}

absl::StatusOr<uint32_t> Session::CreateAndJoin(const std::string& map, uint32_t seed) {
  SB_ASSIGN_OR_RETURN(const Map found, FindMap(options_.path, map, /*optional=*/!launches()));
  if (players_ == 0) {
    SB_ASSIGN_OR_RETURN(const bool with_bot, TakesBot(found, seed));
    players_ = with_bot ? 2 : 1;
  }
  return Begin(found, with_bot(), seed);
}

absl::Status Session::Leave(std::vector<Session*> sides) {
  std::erase_if(sides, [](Session* side) {
    return side->client().status() != api::in_game && side->client().status() != api::ended;
  });
  api::Request leave;
  leave.mutable_leave_game();
  for (Session* side : sides) SB_RETURN_IF_ERROR(side->Explain(side->client().Send(leave)));
  for (Session* side : sides) SB_RETURN_IF_ERROR(side->Explain(side->client().Receive().status()));
  return absl::OkStatus();
}

// Joining waits for the other side, so both are sent before either reply is read.
absl::StatusOr<std::array<uint32_t, 2>> Session::Host(Session& guest, const std::string& map,
                                                      uint32_t seed, const SharedPorts& ports) {
  SB_ASSIGN_OR_RETURN(const Map found, FindMap(options_.path, map, /*optional=*/!launches()));
  const std::vector both = {this, &guest};
  SB_RETURN_IF_ERROR(Leave(both));
  for (Session* side : both) SB_RETURN_IF_ERROR(side->Explain(side->SaveMap(found)));
  // A game that was created and never joined refuses all but joining.
  if (client_->status() != api::init_game)
    SB_RETURN_IF_ERROR(Explain(Create(found, Rival::kAgent, seed)));
  for (Session* side : both) SB_RETURN_IF_ERROR(side->Explain(side->SendJoin(&ports)));
  std::array<uint32_t, 2> players = {};
  for (size_t i = 0; i < both.size(); ++i) {
    const absl::StatusOr<uint32_t> player = both[i]->ReceiveJoin();
    if (!player.ok()) return both[i]->Explain(player.status());
    players[i] = *player;
  }
  return players;
}

// Each process of a game must find the map by its path.
absl::Status Session::SaveMap(const Map& map) {
  if (map.file.empty()) return absl::OkStatus();
  api::Request request;
  request.mutable_save_map()->set_map_path(map.path);
  SB_ASSIGN_OR_RETURN(*request.mutable_save_map()->mutable_map_data(),
                      ReadFile(map.file, kMaxMapBytes));
  SB_ASSIGN_OR_RETURN(const api::Response* reply, client_->Call(request));
  if (!reply->save_map().has_error()) return absl::OkStatus();
  return BadInput(Name(), " cannot load the map ", Printable(map.path), " (",
                  api::ResponseSaveMap::Error_Name(reply->save_map().error()), ")");
}

absl::StatusOr<bool> Session::TakesBot(const Map& map, uint32_t seed) {
  if (absl::StartsWithIgnoreCase(map.path, "mini_games/") ||
      FindMiniGame(fs::path(map.path).stem().string()) != nullptr) {
    return false;
  }
  const absl::Status begun = Begin(map, /*with_bot=*/true, seed).status();
  if (absl::StrContains(begun.message(), "InvalidPlayerSetup")) return false;
  SB_RETURN_IF_ERROR(begun);
  api::Request request;
  request.mutable_observation();
  SB_ASSIGN_OR_RETURN(const api::Response* reply, client_->Call(request));
  return !HasOwnScore(reply->observation().observation());
}

absl::StatusOr<uint32_t> Session::Begin(const Map& map, bool with_bot, uint32_t seed) {
  // Join a game that an earlier client created and never joined, as it refuses all other requests.
  if (client_->status() == api::init_game) SB_RETURN_IF_ERROR(Join().status());
  const Rival rival = with_bot ? Rival::kBot : Rival::kNone;
  absl::Status created = Create(map, rival, seed);
  if (absl::IsFailedPrecondition(created)) {
    // A game with two players refuses to create another until it is left, so leave and try again.
    api::Request leave;
    leave.mutable_leave_game();
    if (client_->Call(leave).ok()) created = Create(map, rival, seed);
  }
  SB_RETURN_IF_ERROR(created);
  return Join();
}

absl::Status Session::Create(const Map& map, Rival rival, uint32_t seed) {
  api::Request request;
  api::RequestCreateGame& create = *request.mutable_create_game();
  create.mutable_local_map()->set_map_path(map.path);
  if (!map.file.empty() && rival != Rival::kAgent) {
    SB_ASSIGN_OR_RETURN(*create.mutable_local_map()->mutable_map_data(),
                        ReadFile(map.file, kMaxMapBytes));
  }
  create.set_realtime(false);
  create.set_random_seed(seed);
  create.add_player_setup()->set_type(api::Participant);
  if (rival == Rival::kAgent) create.add_player_setup()->set_type(api::Participant);
  if (rival == Rival::kBot) {
    api::PlayerSetup& bot = *create.add_player_setup();
    bot.set_type(api::Computer);
    bot.set_race(RaceOf(options_.bot_race));
    bot.set_difficulty(static_cast<api::Difficulty>(options_.difficulty));
  }
  SB_ASSIGN_OR_RETURN(const api::Response* reply, client_->Call(request));
  if (!reply->create_game().has_error()) return absl::OkStatus();
  const std::string other =
      map.file.empty() ? UnderCapitalMaps(reply->create_game(), map.path) : "";
  if (!other.empty()) {
    create.mutable_local_map()->set_map_path(other);
    SB_ASSIGN_OR_RETURN(reply, client_->Call(request));
    if (!reply->create_game().has_error()) return absl::OkStatus();
  }
  const std::string reason = Reason(reply->create_game());
  if (reply->create_game().error() == api::ResponseCreateGame::InvalidPlayerSetup) {
    return BadInput(Name(), " cannot play ", Printable(map.path),
                    rival == Rival::kAgent ? " with two agents"
                    : rival == Rival::kBot ? " with --sc2_players=2"
                                           : " with --sc2_players=1",
                    " (", reason, ")");
  }
  return BadInput(Name(), " cannot load the map ", Printable(map.path), " (", reason, ")",
                  map.file.empty()
                      ? "; on Linux it must be under the game's maps folder, in lower case, or "
                        "else under Maps in the --sc2_path here, from where it is sent"
                      : "");
}

absl::StatusOr<uint32_t> Session::Join() {
  SB_RETURN_IF_ERROR(SendJoin(nullptr));
  return ReceiveJoin();
}

absl::Status Session::SendJoin(const SharedPorts* ports) {
  api::Request request;
  api::RequestJoinGame& join = *request.mutable_join_game();
  join.set_race(RaceOf(options_.race));
  join.mutable_options()->set_raw(true);
  join.mutable_options()->set_score(true);
  for (size_t i = 0; ports != nullptr && i < ports->size(); i += 2) {
    api::PortSet& pair = i == 0 ? *join.mutable_server_ports() : *join.add_client_ports();
    pair.set_game_port((*ports)[i]);
    pair.set_base_port((*ports)[i + 1]);
  }
  return client_->Send(request);
}

absl::StatusOr<uint32_t> Session::ReceiveJoin() {
  SB_ASSIGN_OR_RETURN(const api::Response* reply, client_->Receive());
  const api::ResponseJoinGame& joined = reply->join_game();
  if (!joined.has_error()) return joined.player_id();
  if (joined.error() == api::ResponseJoinGame::MapDoesNotExist ||
      joined.error() == api::ResponseJoinGame::CannotOpenMap) {
    return BadInput(Name(), " cannot load the map (", Reason(joined), ")");
  }
  return absl::UnavailableError("could not be joined: " + Reason(joined));
}

absl::StatusOr<std::optional<int>> PrepareSession(const Sc2Options& options, int64_t number) {
  SB_ASSIGN_OR_RETURN(const std::vector<int> ports, ParsePorts(options.ports));
  std::error_code error;
  if (!options.replay_dir.empty()) fs::create_directories(options.replay_dir, error);
  if (error)
    return BadInput("cannot write to --sc2_replay_dir=", options.replay_dir, ": ", error.message());
  if (ports.empty()) return std::nullopt;
  return ports[number % ports.size()];
}

}  // namespace springbok::sc2
