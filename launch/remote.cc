#include "launch/remote.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/keys.h"
#include "common/signals.h"
#include "launch/child.h"

namespace springbok {
namespace {

constexpr const char* kPassword = "SPRINGBOK_SSH_PASSWORD";
constexpr double kSilenceSeconds = 120;
constexpr double kSavingSeconds = 10;

// Orders are lines: a word, and a value with C escapes.
std::string Order(std::string_view word, std::string_view value) {
  return absl::StrCat(word, " ", absl::CEscape(value), "\n");
}

class Worker {
 public:
  explicit Worker(ScratchFolder folder) : folder_(std::move(folder)) {}

  absl::StatusOr<int> Run() {
    for (WaitClock stopping;
         stopping.Seconds() < kSavingSeconds || (child_ && child_->closing());) {
      SB_RETURN_IF_ERROR(Listen());
      if (const std::optional<int> exit_status = child_ ? child_->Poll() : std::nullopt)
        return *exit_status;
      if (child_ && is_actor_) child_->KillIfFrozen();
      if (open_ && silence_.Seconds() < kSilenceSeconds && StopSignal() == 0) {
        stopping.Reset();
      } else if (child_) {
        child_->Signal(SIGTERM);
      } else {
        return BadInput("springbok worker is for the launcher of a --workers_csv_path");
      }
    }
    return 128 + SIGKILL;
  }

 private:
  absl::Status Listen() {
    pollfd input = {open_ ? STDIN_FILENO : -1, POLLIN, 0};
    if (poll(&input, 1, static_cast<int>(1000 * kPollSeconds)) <= 0) return absl::OkStatus();
    std::array<char, 4096> block;
    const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
    open_ = count > 0;
    silence_.Reset();
    for (const char c : std::string_view(block.data(), std::max<ssize_t>(count, 0))) {
      if (c == '\n') SB_RETURN_IF_ERROR(Obey(std::exchange(line_, {})));
      if (c != '\n') line_ += c;
    }
    return absl::OkStatus();
  }

  absl::Status Obey(const std::string& line) {
    const std::pair<std::string, std::string> order = absl::StrSplit(line, absl::MaxSplits(' ', 1));
    const std::string& word = order.first;
    std::string value;
    absl::CUnescape(order.second, &value);
    if (word == "argument") {
      is_actor_ |= value == "--job_name=actor";
      command_.arguments.push_back(value);
    } else if (word == "variable") {
      command_.environment.insert(
          std::pair<std::string, std::string>(absl::StrSplit(value, absl::MaxSplits('=', 1))));
    } else if (word == "key") {
      command_.arguments.push_back("--key_file=" + (folder_.path() / "key").string());
      return WriteKeyFile(folder_.path() / "key", value);
    } else if (word == "run") {
      // Where the launcher's folder is not, paths start from the home folder.
      std::error_code ignored;
      fs::current_path(value, ignored);
      LOG(INFO) << kWorkerReady;
      child_.emplace("", command_).set_listener([](std::string_view said) { LOG(INFO) << said; });
      return child_->Start();
    } else if (word == "signal" && child_) {
      child_->Signal(std::stoi(value));
    }
    return absl::OkStatus();
  }

  ScratchFolder folder_;
  Command command_ = OwnProgram({});
  std::optional<Child> child_;
  bool is_actor_ = false;
  bool open_ = true;
  WaitClock silence_;
  std::string line_;
};

}  // namespace

absl::StatusOr<Command> SshCommand(const Login& login, const SshOptions& options) {
  Command command = {
      .program = FindProgram("ssh"), .arguments = {"ssh", "-T"}, .takes_input = true};
  if (command.program.empty())
    return BadInput("reaching ", login.host, " needs OpenSSH's ssh on the PATH");
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) command.arguments.insert(command.arguments.end(), {option, value});
  };
  add("-F", options.config);
  add("-p", login.port > 0 ? absl::StrCat(login.port) : "");
  add("-l", login.user);
  for (const char* option :
       {"StrictHostKeyChecking=yes", "ConnectTimeout=20", "ServerAliveInterval=15",
        "ServerAliveCountMax=8", "ControlPath=none",
        login.password.empty() ? "BatchMode=yes" : "NumberOfPasswordPrompts=1"}) {
    add("-o", option);
  }
  if (!login.password.empty()) {
    command.environment = {{"SSH_ASKPASS", ExecutablePath()},
                           {"SSH_ASKPASS_REQUIRE", "force"},
                           {kPassword, login.password}};
  }
  // In a wheel, the program is started through the command that pip made.
  const char* wrapper = std::getenv("SPRINGBOK_COMMAND");
  const std::string own = ShellQuote(wrapper != nullptr ? wrapper : ExecutablePath());
  add("--", login.host);
  command.arguments.push_back(
      options.program.empty()
          ? absl::StrCat("test -x ", own, " && exec ", own, " worker || exec springbok worker")
          : absl::StrCat("exec ", ShellQuote(options.program), " worker"));
  return command;
}

std::optional<std::string> AnswerForSsh(std::string_view prompt) {
  const char* password = std::getenv(kPassword);
  if (password == nullptr) return std::nullopt;
  return absl::StrContainsIgnoreCase(prompt, "password") ? password : "";
}

std::string RunOrder(const Command& command, const std::string& key_text) {
  std::string order;
  for (const std::string& argument : std::span(command.arguments).subspan(1))
    order += Order("argument", argument);
  for (const auto& [name, value] : command.environment)
    order += Order("variable", absl::StrCat(name, "=", value));
  if (!key_text.empty()) order += Order("key", key_text);
  std::error_code ignored;
  return order + Order("run", fs::current_path(ignored).string());
}

std::string SignalOrder(int signal) { return Order("signal", absl::StrCat(signal)); }

absl::StatusOr<int> RunWorker() {
  SB_ASSIGN_OR_RETURN(ScratchFolder folder, ScratchFolder::Make());
  return Worker(std::move(folder)).Run();
}

std::string ShellQuote(const std::string& word) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-_./=:,@+", c);
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  return "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
}

}  // namespace springbok
