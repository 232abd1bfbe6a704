#include "common/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <string_view>
#include <thread>

#include "absl/strings/str_split.h"
#include "common/clock.h"
#include "common/signals.h"
#include "common/text.h"

namespace springbok {
namespace {

constexpr size_t kPipeBytes = 1 << 16;
constexpr size_t kMostUntakenBytes = size_t{32} << 20;
constexpr std::string_view kBeforeLastOutput = " after: ";

// Appends what is in the pipe. Returns as read does.
ssize_t ReadPipe(int pipe, std::string& out) {
  std::array<char, kPipeBytes> block;
  const ssize_t count = read(pipe, block.data(), block.size());
  out.append(block.data(), std::max<ssize_t>(count, 0));
  return count;
}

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

// A thread that lasts as long as the process, and runs one call at a time.
class LastingThread {
 public:
  LastingThread() { std::thread(&LastingThread::Serve, this).detach(); }

  void Run(const std::function<void()>& call) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return call_ == nullptr; });
    call_ = &call;
    changed_.notify_all();
    changed_.wait(lock, [&] { return call_ != &call; });
  }

 private:
  void Serve() {
    for (std::unique_lock lock(mutex_);; changed_.notify_all()) {
      changed_.wait(lock, [&] { return call_ != nullptr; });
      (*call_)();
      call_ = nullptr;
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* call_ = nullptr;
};

// Without the libraries' fork handlers. OpenMP's loads libraries in the child, which crashes if
// another thread was loading one at that moment. Sanitizers need their own.
pid_t BareFork() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return fork();
#else
  return static_cast<pid_t>(syscall(SYS_fork));
#endif
}

// Forks a child that runs `exec`, and that is killed when this process ends. PR_SET_PDEATHSIG fires
// when the forking thread ends, so that must be the main thread or one that lasts as long.
absl::StatusOr<pid_t> ForkChild(const std::function<void()>& exec) {
  const pid_t parent = getpid();
  absl::StatusOr<pid_t> result;
  const auto fork_child = [&] {
    const pid_t pid = BareFork();
    if (pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() == parent) exec();
      _exit(Process::kCannotStart);
    }
    result = pid;
    if (pid < 0) result = Failure("cannot start a process: ", ErrnoText());
  };
  if (syscall(SYS_gettid) == parent) {
    fork_child();
  } else {
    static auto* const kThread = new LastingThread;
    kThread->Run(fork_child);
  }
  return result;
}

}  // namespace

// Keeps a pipe empty, from a thread of its own.
class Process::Drain {
 public:
  explicit Drain(int pipe)
      : pipe_(pipe), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  std::string Take() {
    const std::scoped_lock lock(mutex_);
    ReadPipe(pipe_, untaken_);
    return std::exchange(untaken_, {});
  }

 private:
  void Run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      pollfd output = {pipe_, POLLIN, 0};
      poll(&output, 1, static_cast<int>(1000 * kPollSeconds));
      std::unique_lock lock(mutex_);
      const ssize_t count = untaken_.size() < kMostUntakenBytes ? ReadPipe(pipe_, untaken_) : -1;
      lock.unlock();
      if (count == 0) return;
      // Without the pause, each short line would wake this thread.
      if (count < 4096) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  int pipe_;
  std::mutex mutex_;
  std::string untaken_;
  std::jthread thread_;
};

Process::Process(pid_t pid, Descriptor output, absl::StatusOr<ScratchFolder> temporary)
    : pid_(pid), output_(std::move(output)), temporary_(std::move(temporary)) {}

absl::StatusOr<std::unique_ptr<Process>> Process::Start(const Command& command) {
  std::vector<std::string> arguments = command.arguments;
  std::map<std::string, std::string> overrides = command.environment;
  absl::StatusOr<ScratchFolder> temporary = ScratchFolder::Make();
  if (temporary.ok()) overrides.emplace("TMPDIR", temporary->path().string());
  std::vector<std::string> environment = ChildEnvironment(overrides);
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Failure("cannot start a process: ", ErrnoText());
  Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  fcntl(reading.get(), F_SETFL, O_NONBLOCK);
  ends = {-1, -1};
  if (command.takes_input && pipe2(ends.data(), O_CLOEXEC) != 0)
    return Failure("cannot start a process: ", ErrnoText());
  const Descriptor its_input(ends[0]);
  Descriptor input(ends[1]);
  if (command.takes_input) fcntl(input.get(), F_SETFL, O_NONBLOCK);
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment);
  // Other threads may hold locks, so only system calls are safe until the exec.
  const auto exec = [&] {
    setpgid(0, 0);
    if (command.takes_input) dup2(its_input.get(), STDIN_FILENO);
    dup2(writing.get(), STDOUT_FILENO);
    dup2(command.errors >= 0 ? command.errors : writing.get(), STDERR_FILENO);
    const int shared = fcntl(command.shared, F_DUPFD_CLOEXEC, 5);  // It may be number 3.
    if (command.channel >= 0) fcntl(dup2(command.channel, 3), F_SETFD, 0);
    if (shared >= 0) dup2(shared, 4);
    execve(command.program.c_str(), argv.data(), envp.data());
  };
  SB_ASSIGN_OR_RETURN(const pid_t pid, ForkChild(exec));
  setpgid(pid, pid);
  std::unique_ptr<Process> process(new Process(pid, std::move(reading), std::move(temporary)));
  process->input_ = std::move(input);
  return process;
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

std::string Process::TakeOutput() {
  if (drain_) return drain_->Take();
  std::string output;
  ReadPipe(output_.get(), output);
  if (output.size() >= kPipeBytes / 4) drain_ = std::make_unique<Drain>(output_.get());
  return output;
}

bool Process::GiveInput(std::string_view bytes) {
  return write(input_.get(), bytes.data(), bytes.size()) == std::ssize(bytes);
}

void Process::Signal(int signal) {
  if (!status_) kill(pid_, signal);
}

bool Process::IsSuspended() const {
  siginfo_t info{};
  return !status_ && waitid(P_PID, pid_, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid != 0;
}

absl::StatusOr<std::string> RunToEnd(const Command& command, double seconds) {
  SB_ASSIGN_OR_RETURN(const std::unique_ptr<Process> process, Process::Start(command));
  WaitClock waited;
  for (std::string output;;) {
    const std::optional<int> status = process->Poll();
    output += process->TakeOutput();
    if (status == 0) return output;
    if (status)
      return Failure(command.program, " ", DescribeExit(*status), ": ", LastLines(output));
    if (waited.Seconds() > seconds)
      return Failure(command.program, " did not end within ", seconds, " seconds");
    SB_RETURN_IF_ERROR(Pause(0.01));
  }
}

fs::path FindProgram(const std::string& name) {
  const auto runs = [](const fs::path& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path, ignored);
  };
  if (name.find('/') != std::string::npos) return runs(name) ? name : "";
  const char* path = std::getenv("PATH");
  for (const std::string_view folder :
       absl::StrSplit(path == nullptr ? "" : path, ':', absl::SkipEmpty())) {
    if (runs(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  return {};
}

std::string DescribeExit(int status, std::string_view last_output) {
  const bool signalled = status > 128 && status < 128 + NSIG;
  return absl::StrCat(signalled ? "was ended by signal " : "exited with status ",
                      signalled ? status - 128 : status,
                      last_output.empty() ? "" : kBeforeLastOutput, last_output);
}

std::string_view WithoutLastOutput(std::string_view message) {
  return message.substr(0, message.find(kBeforeLastOutput));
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
