#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/clock.h"
#include "envs/options.h"
#include "sc2/client.h"
#include "sc2/game_process.h"

namespace springbok::sc2 {

// One game process, ours or the user's, and the conversation with it.
class Session {
 public:
  // Without a `port`, launches its own. Does nothing until Connect.
  Session(Sc2Options options, std::optional<int> port)
      : options_(std::move(options)), port_(port) {}

  // Says what is missing for playing `map`, without touching a game.
  absl::Status CheckFiles(const std::string& map) const;

  // Reaches the game and pings it. Failing to attach the first time is bad input.
  absl::Status Connect();
  // Also ends a game that we launched.
  void Disconnect();
  bool connected() const { return client_.has_value(); }
  bool launches() const { return !port_; }
  const api::ResponsePing& version() const { return version_; }

  // These need a connection, and their errors need Explain.
  Client& client() { return *client_; }
  // Creates a game and joins it, whatever the status. Returns our player's id.
  absl::StatusOr<uint32_t> CreateAndJoin(const std::string& map, bool with_bot, uint32_t seed);

  // Names the game in a client's error, and makes a refusal kUnavailable.
  absl::Status Explain(const absl::Status& error);

 private:
  std::string Name() const;
  absl::StatusOr<std::unique_ptr<WebSocket>> Open();
  absl::Status WhyUnreachable(const absl::Status& error) const;
  absl::Status Create(const std::string& map, bool with_bot, uint32_t seed);
  absl::StatusOr<uint32_t> Join(bool melee);

  Sc2Options options_;
  std::optional<int> port_;
  bool reached_before_ = false;
  WaitClock opening_;
  std::unique_ptr<GameProcess> process_;
  std::optional<Client> client_;
  api::ResponsePing version_;
};

}  // namespace springbok::sc2
