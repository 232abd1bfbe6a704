#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/files.h"

namespace springbok {

struct Command {
  std::string program;
  std::vector<std::string> arguments;              // From argv[0] on. No shell sees them.
  std::map<std::string, std::string> environment;  // Set on top of ours, in the child alone.
  bool takes_input = false;                        // Its standard input is then a pipe from us.
  int channel = -1;  // A descriptor of ours that becomes its number 3.
  int shared = -1;   // One that becomes its number 4.
  int errors = -1;   // One that becomes its standard error, which otherwise joins its output.
};

// A child in its own process group, so that Ctrl-C reaches only us. The kernel kills it when this
// process ends, however that happens. Any thread may start one, and may end before it.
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
  // What it has printed since the last call. A child blocks when its pipe is full; once it has
  // printed much, up to 32 MiB are buffered instead.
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

// Runs a command to its end, and returns what it printed. Any status but 0 is an error, and so is
// taking longer than `seconds`.
absl::StatusOr<std::string> RunToEnd(const Command& command, double seconds = 1e9);

// The first such program on $PATH, or `name` itself if it has a slash. Empty if there is none.
fs::path FindProgram(const std::string& name);

// As in "exited with status 1", or "was ended by signal 6 after: " and then `last_output`.
std::string DescribeExit(int status, std::string_view last_output = "");

// A message that has such a description in it, up to where the quoted output begins.
std::string_view WithoutLastOutput(std::string_view message);

}  // namespace springbok
