#include "common/process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string_view>

#include "common/files.h"

namespace springbok {
namespace {

std::vector<std::string> ChildEnvironment(const std::map<std::string, std::string>& overrides) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!overrides.contains(std::string(text.substr(0, text.find('=')))))
      entries.emplace_back(text);
  }
  for (const auto& [name, value] : overrides) entries.push_back(absl::StrCat(name, "=", value));
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Process>> Process::Start(const Command& command) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = ChildEnvironment(command.environment);
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return Failure("cannot start a process: ", ErrnoText());
  if (pid == 0) {
    // Other threads may hold locks, so only system calls are safe until the exec.
    setpgid(0, 0);
    std::signal(SIGTTOU, SIG_IGN);  // The new group may still write to the terminal.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent) execve(command.program.c_str(), argv.data(), envp.data());
    _exit(127);
  }
  setpgid(pid, pid);
  return std::unique_ptr<Process>(new Process(pid));
}

Process::~Process() {
  if (!status_) Reap();
}

std::optional<int> Process::Poll() {
  if (!status_) {
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0) Reap();
  }
  return status_;
}

// The group is signalled before the wait, while the child still holds its id.
void Process::Reap() {
  kill(-pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace springbok
