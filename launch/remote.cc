#include "launch/remote.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/console.h"
#include "common/keys.h"
#include "common/signals.h"
#include "launch/child.h"
#include "launch/outbox.h"

namespace springbok {
namespace {

constexpr const char* kPassword = "SPRINGBOK_SSH_PASSWORD";
constexpr double kSilenceSeconds = 120;
constexpr double kSavingSeconds = 10;

// Requests are lines: a word, and a value with C escapes.
std::string Request(std::string_view word, std::string_view value) {
  return absl::StrCat(word, " ", absl::CEscape(value), "\n");
}

class Worker {
 public:
  explicit Worker(ScratchFolder folder) : folder_(std::move(folder)) {}

  absl::StatusOr<int> Run() {
    absl::StatusOr<int> exit_status = RunChild();
    if (child_) outbox_.Add({Event::Kind::kExited});
    for (WaitClock stopping; !outbox_.empty() && stopping.Seconds() < kSavingSeconds;) {
      Exchange().IgnoreError();
      if (!MustStop()) stopping.Reset();
    }
    return exit_status;
  }

 private:
  bool MustStop() { return !open_ || silence_.Seconds() >= kSilenceSeconds || StopSignal() != 0; }

  absl::StatusOr<int> RunChild() {
    for (WaitClock stopping;
         stopping.Seconds() < kSavingSeconds || (child_ && child_->closing());) {
      SB_RETURN_IF_ERROR(Exchange());
      if (!MustStop()) {
        stopping.Reset();
      } else if (child_) {
        child_->Signal(SIGTERM);
      } else {
        return BadInput("springbok worker is for the launcher of a --workers_csv_path");
      }
      if (!child_) continue;
      child_->set_output_paused(outbox_.full());
      if (const std::optional<int> exit_status = child_->Poll()) return *exit_status;
      if (is_actor_) child_->KillIfFrozen();
    }
    return 128 + SIGKILL;
  }

  // Sends what the launcher can take, and carries out its requests. Waits at most kPollSeconds.
  absl::Status Exchange() {
    std::array<pollfd, 2> ends = {pollfd{open_ ? STDIN_FILENO : -1, POLLIN, 0},
                                  pollfd{outbox_.empty() ? -1 : STDOUT_FILENO, POLLOUT, 0}};
    poll(ends.data(), ends.size(), static_cast<int>(1000 * kPollSeconds));
    outbox_.Send(STDOUT_FILENO);
    if (ends[0].revents == 0) return absl::OkStatus();
    std::array<char, 4096> block;
    const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
    open_ = count > 0;
    silence_.Reset();
    const std::string lines = requests_.Add({block.data(), open_ ? static_cast<size_t>(count) : 0});
    for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty()))
      SB_RETURN_IF_ERROR(Handle(line));
    return absl::OkStatus();
  }

  absl::Status Handle(std::string_view line) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(line, absl::MaxSplits(' ', 1));
    const std::string& word = parts.first;
    std::string value;
    absl::CUnescape(parts.second, &value);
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
      return StartChild(value);
    } else if (word == "signal" && child_) {
      child_->Signal(std::stoi(value));
    }
    return absl::OkStatus();
  }

  absl::Status StartChild(const fs::path& launchers_folder) {
    // If this machine has no such folder, relative paths start from the home folder.
    std::error_code ignored;
    fs::current_path(launchers_folder, ignored);
    ShowLines("\n");  // Ends a line that a login script may have left unfinished.
    outbox_.Add({Event::Kind::kWorkerReady});
    command_.takes_input = true;  // Or it would inherit ours, and could read the requests.
    child_.emplace("", command_).set_listener([this](const Event& event) { outbox_.Add(event); });
    SB_RETURN_IF_ERROR(child_->Start());
    child_->CloseInput();
    return absl::OkStatus();
  }

  ScratchFolder folder_;
  Command command_ = OwnProgram({});
  std::optional<Child> child_;
  bool is_actor_ = false;
  bool open_ = true;
  WaitClock silence_;
  LineBuffer requests_;
  Outbox outbox_;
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

std::string RunRequest(const Command& command, const std::string& key_text) {
  std::string request;
  for (const std::string& argument : std::span(command.arguments).subspan(1))
    request += Request("argument", argument);
  for (const auto& [name, value] : command.environment)
    request += Request("variable", absl::StrCat(name, "=", value));
  if (!key_text.empty()) request += Request("key", key_text);
  std::error_code ignored;
  return request + Request("run", fs::current_path(ignored).string());
}

std::string SignalRequest(int signal) { return Request("signal", absl::StrCat(signal)); }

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
