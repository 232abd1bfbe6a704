#include "common/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <string>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/str_cat.h"
#include "common/events.h"

namespace springbok {
namespace {

void Emit(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

// A supervisor shows its children's warnings and errors. False if the entry is still to be printed.
bool SendToSupervisor(const absl::LogEntry& entry) {
  if (entry.log_severity() == absl::LogSeverity::kInfo) return false;
  std::string text(entry.text_message());
  if (entry.log_severity() == absl::LogSeverity::kWarning)
    return SendEvent({Event::Kind::kWarning, std::move(text)});
  const auto code = static_cast<int>(absl::StatusCode::kInternal);
  return SendEvent({Event::Kind::kError, std::move(text), code}) && entry.stacktrace().empty();
}

class Console final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    if (SendToSupervisor(entry)) return;
    const std::scoped_lock lock(mutex_);
    Erase();
    if (entry.log_severity() == absl::LogSeverity::kInfo) {
      return Emit(stdout, entry.text_message_with_newline());
    }
    const bool warning = entry.log_severity() == absl::LogSeverity::kWarning;
    Emit(stderr, absl::StrCat("springbok: ", warning ? "warning: " : "",
                              entry.text_message_with_newline(), entry.stacktrace()));
  }

  void Show(std::string_view lines) {
    const std::scoped_lock lock(mutex_);
    Erase();
    Emit(stdout, lines);
  }

  void ShowLive(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    Erase();
    // A line that wraps could not be erased.
    if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1) {
      text = text.substr(0, size.ws_col - 1);
    }
    Emit(stdout, text);
    live_ = !text.empty();
  }

 private:
  void Erase() {
    if (live_) Emit(stdout, "\r\x1b[K");
    live_ = false;
  }

  std::mutex mutex_;
  bool live_ = false;
};

Console& TheConsole() {
  static auto* const kConsole = new Console;  // Threads may log while the process exits.
  return *kConsole;
}

}  // namespace

void InitConsole() {
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::AddLogSink(&TheConsole());
}

void ShowLines(std::string_view lines) {
  if (!lines.empty()) TheConsole().Show(lines);
}

bool ConsoleIsTerminal() { return isatty(STDOUT_FILENO) != 0; }

void ShowLiveLine(std::string_view text) {
  if (ConsoleIsTerminal()) TheConsole().ShowLive(text);
}

}  // namespace springbok
