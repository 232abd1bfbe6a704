#include "sc2/game_process.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "common/clock.h"
#include "common/network.h"
#include "common/signals.h"
#include "common/text.h"

namespace springbok::sc2 {
namespace {

constexpr double kTurnSeconds = 2;
// The longest wait for the launch lock, so that a frozen holder cannot block the others for ever.
constexpr double kLongestWaitSeconds = 200;
constexpr size_t kTailBytes = 4096;

// Takes the lock that lets one game at a time launch on this machine. It is an abstract socket,
// which needs no file, and which the kernel frees when its holder dies.
absl::StatusOr<Descriptor> TakeTurn(const Heartbeat& heartbeat) {
  Descriptor lock(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address = {.sun_family = AF_UNIX};
  absl::StrCat("springbok-sc2-", getuid()).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  for (WaitClock clock; clock.Seconds() < kLongestWaitSeconds;) {
    if (bind(lock.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
        errno != EADDRINUSE) {
      break;
    }
    SB_RETURN_IF_ERROR(heartbeat());
    SB_RETURN_IF_ERROR(Pause(kPollSeconds / 2));
  }
  return lock;
}

}  // namespace

absl::StatusOr<std::unique_ptr<GameProcess>> GameProcess::Launch(const Install& install,
                                                                 const Heartbeat& heartbeat) {
  SB_ASSIGN_OR_RETURN(ScratchFolder temporary, ScratchFolder::Make());
  std::unique_ptr<GameProcess> game(new GameProcess(std::move(temporary)));
  SB_ASSIGN_OR_RETURN(game->turn_, TakeTurn(heartbeat));
  SB_ASSIGN_OR_RETURN(game->port_, FreePort());
  const char* libraries = std::getenv("LD_LIBRARY_PATH");
  const bool others = libraries != nullptr && *libraries != '\0';
  const Command command = {
      install.program.string(),
      {install.program.string(), "-listen", "127.0.0.1", "-port", absl::StrCat(game->port_),
       "-dataDir", (install.root / "").string(), "-tempDir",
       (game->temporary_.path() / "").string()},
      {{"LD_LIBRARY_PATH", absl::StrCat(others ? libraries : "", others ? ":" : "",
                                        (install.root / "Libs" / "").string())}}};
  SB_ASSIGN_OR_RETURN(game->process_, Process::Start(command));
  game->launched_at_ = Now();
  return game;
}

absl::Status GameProcess::Check() {
  if (Now() - launched_at_ > kTurnSeconds) EndTurn();
  const std::optional<int> exit_status = process_->Poll();
  tail_ += process_->TakeOutput();
  if (tail_.size() > kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
  if (!exit_status) return absl::OkStatus();
  return absl::UnavailableError(DescribeExit(*exit_status, LastLines(tail_)));
}

}  // namespace springbok::sc2
