#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/clock.h"
#include "common/signals.h"
#include "envs/options.h"
#include "sc2/client.h"
#include "sc2/game_process.h"

namespace springbok::sc2 {

// Whether the map's script keeps the score, as a mini-game's does.
bool HasOwnScore(const api::Observation& observation);

// The simulation stops for good here, counted from the game's creation.
inline constexpr int64_t kLastLoop = int64_t{1} << 19;

// The ports through which two processes play one game: the host's two, and then the guest's.
using SharedPorts = std::array<int, 4>;

// One game process, ours or the user's, and the conversation with it.
class Session {
 public:
  // Without a `port`, the session launches a game of its own. Does nothing until Connect.
  Session(Sc2Options options, std::optional<int> port)
      : options_(std::move(options)), port_(port), players_(options_.players) {}

  // Called during every wait.
  void set_heartbeat(Heartbeat heartbeat) { heartbeat_ = std::move(heartbeat); }

  const Sc2Options& options() const { return options_; }

  // Says what is missing for playing `map`, without touching a game.
  absl::Status CheckFiles(const std::string& map) const;

  // Connects to the game and pings it. A first failure to attach to the user's game is bad input.
  absl::Status Connect();
  // Closes the connection, and ends the game if we launched it.
  void Disconnect();
  bool connected() const { return client_.has_value(); }
  bool launches() const { return !port_; }
  const api::ResponsePing& version() const { return version_; }

  // The next calls need a connection. Pass their errors through Explain.
  Client& client() { return *client_; }
  // Creates a game and joins it, whatever state the process is in. Returns our player's id. Unless
  // --sc2_players says, the first call finds out whether the map is played against the bot.
  absl::StatusOr<uint32_t> CreateAndJoin(const std::string& map, uint32_t seed);
  // Whether the game that CreateAndJoin made is against the bot.
  bool with_bot() const { return players_ == 2; }

  // Creates a game of two agents with this process as its host, and joins it from both. Each first
  // leaves the game that it is in. Returns both players' ids. Its errors are explained already.
  absl::StatusOr<std::array<uint32_t, 2>> Host(Session& guest, const std::string& map,
                                               uint32_t seed, const SharedPorts& ports);
  // Each that is in a game leaves it, all at once. Its errors are explained too.
  static absl::Status Leave(std::vector<Session*> sides);

  // Whether a game that we launched is due to be replaced, after so many episodes.
  bool IsWorn(int64_t episodes) const;
  // Saves the replay of this episode, if --sc2_replay_dir asks for it. The episode is whole by now,
  // so a game that cannot give its replay is only disconnected.
  absl::Status KeepReplay(const std::string& map, uint64_t seed, int64_t episode);

  // Explains the error, and disconnects.
  absl::Status Lose(const absl::Status& cause);
  // Names the game in a client's error, and makes a refusal kUnavailable.
  absl::Status Explain(const absl::Status& error);

 private:
  enum class Rival { kNone, kBot, kAgent };

  std::string Name() const;
  absl::StatusOr<std::unique_ptr<WebSocket>> Open();
  absl::Status WhyUnreachable(const absl::Status& error) const;
  absl::StatusOr<bool> TakesBot(const Map& map, uint32_t seed);
  absl::StatusOr<uint32_t> Begin(const Map& map, bool with_bot, uint32_t seed);
  absl::Status Create(const Map& map, Rival rival, uint32_t seed);
  absl::Status SaveMap(const Map& map);
  absl::StatusOr<uint32_t> Join();
  absl::Status SendJoin(const SharedPorts* ports);
  absl::StatusOr<uint32_t> ReceiveJoin();

  Sc2Options options_;
  std::optional<int> port_;
  int players_;  // How many players the map is played with; 0 until that is known.
  Heartbeat heartbeat_ = CheckNotStopped;
  bool reached_before_ = false;
  WaitClock opening_;
  std::unique_ptr<GameProcess> process_;
  std::optional<Client> client_;
  api::ResponsePing version_;
};

// Makes --sc2_replay_dir, if there is one, and returns the port of that number among --sc2_port.
absl::StatusOr<std::optional<int>> PrepareSession(const Sc2Options& options, int64_t number);

}  // namespace springbok::sc2
