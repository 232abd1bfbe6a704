// Two stand-ins in one game. As the real ones do, each simulates all of it, and they exchange only
// their commands, through the host's game port.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace stand_in {

class Lockstep {
 public:
  // Waits for the other side to do the same. Null if it has not within some seconds.
  static std::unique_ptr<Lockstep> Meet(bool hosting, int port);
  ~Lockstep();

  // Sends ours, and waits for theirs. Nothing if the other side has gone.
  std::optional<std::string> Exchange(const std::string& own);

 private:
  struct Connection;

  Lockstep();

  std::unique_ptr<Connection> connection_;
};

}  // namespace stand_in
