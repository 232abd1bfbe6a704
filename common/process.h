#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/status.h"

namespace springbok {

struct Command {
  std::string program;
  std::vector<std::string> arguments;              // From argv[0] on. No shell sees them.
  std::map<std::string, std::string> environment;  // Set on top of ours, in the child alone.
};

// A child in its own process group, so that Ctrl-C reaches only us. The kernel kills it when the
// thread that started it ends, however that happens: start children from the main thread.
class Process {
 public:
  static absl::StatusOr<std::unique_ptr<Process>> Start(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills the child's group, if the child still runs, and waits for the child.
  ~Process();

  // Once the child has ended: its exit status, or 128 + the signal that killed it.
  std::optional<int> Poll();

 private:
  explicit Process(pid_t pid) : pid_(pid) {}
  void Reap();

  pid_t pid_;
  std::optional<int> status_;
};

}  // namespace springbok
