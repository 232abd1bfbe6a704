#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/files.h"

namespace springbok {

// A process whose environments take their time to close prints this line at these intervals, so
// that those above it go on waiting.
inline constexpr std::string_view kClosing = "waiting for environments to close";
inline constexpr double kClosingNoticeSeconds = 2;

struct Command {
  std::string program;
  std::vector<std::string> arguments;              // From argv[0] on. No shell sees them.
  std::map<std::string, std::string> environment;  // Set on top of ours, in the child alone.
  bool takes_input = false;                        // Its standard input is then a pipe from us.
  int channel = -1;  // A descriptor of ours that becomes its number 3.
};

// A child in its own process group, so that Ctrl-C reaches only us. The kernel kills it when the
// thread that started it ends, however that happens: start children from the main thread.
// Its $TMPDIR is a folder of its own, which goes with it.
class Process {
 public:
  static constexpr int kCannotStart = 127;

  static absl::StatusOr<std::unique_ptr<Process>> Start(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills the child's group, if the child still runs, and waits for the child.
  ~Process();

  // Once the child has ended: its exit status, or 128 + the signal that killed it.
  std::optional<int> Poll();
  // What it has written to its standard output and error since the last call. It waits once that
  // has filled a pipe, but after the first time only for 32 MiB.
  std::string TakeOutput();
  // False if it does not take all of it at once.
  bool GiveInput(std::string_view bytes);
  void CloseInput() { input_ = Descriptor(); }
  void Signal(int signal);
  // As by SIGSTOP.
  bool IsSuspended() const;

 private:
  class Drain;

  Process(pid_t pid, Descriptor output, absl::StatusOr<ScratchFolder> temporary);
  void Reap();

  pid_t pid_;
  Descriptor output_;
  std::unique_ptr<Drain> drain_;  // Only for a child that prints much.
  Descriptor input_;
  absl::StatusOr<ScratchFolder> temporary_;
  std::optional<int> status_;
};

// Runs a command to its end, and returns what it printed. Any status but 0 is an error.
absl::StatusOr<std::string> RunToEnd(const Command& command);

// The first such program on $PATH, or `name` itself if it has a slash. Empty if there is none.
fs::path FindProgram(const std::string& name);

// As in "exited with status 1" or "was ended by signal 6".
std::string DescribeExit(int status);

}  // namespace springbok
