// Running this program on another machine. OpenSSH starts `springbok worker` there, which reads
// from its input what to run. So no flag or key passes through a shell or shows in ssh's command.
// A worker prints only events (common/events.h): its child's own, and its child's output as
// kOutput.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/process.h"

namespace springbok {

inline constexpr int kSshFailed = 255;

struct Login {
  std::string host;
  int port = 0;  // 0, like an empty user, leaves it to ssh's configuration.
  std::string user;
  std::string password;
};

struct SshOptions {
  std::string config;
  std::string program;  // On the other machine. Empty: our own path, or else on its PATH.
};

// Host keys are checked. A password travels in ssh's environment.
absl::StatusOr<Command> SshCommand(const Login& login, const SshOptions& options);

// What ssh expects this process to print, if it was started to supply that password.
std::optional<std::string> AnswerForSsh(std::string_view prompt);

// For a worker: run `command`, which is from OwnProgram, with a --key_file of this text, if any.
std::string RunRequest(const Command& command, const std::string& key_text);
// Signal 0 only says that the launcher is still there.
std::string SignalRequest(int signal);

// Returns the command's exit status. Stops it when the input ends or stays silent.
absl::StatusOr<int> RunWorker();

// As a POSIX shell would need it.
std::string ShellQuote(const std::string& word);

}  // namespace springbok
