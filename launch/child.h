#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/clock.h"
#include "common/process.h"

namespace springbok {

// This program with these flags, its role first.
Command OwnProgram(const std::map<std::string, std::string>& flags,
                   std::map<std::string, std::string> environment = {});

// Whether another Springbok process started this one.
bool IsChild();

// One process of a run, here or behind ssh, whose output is read line by line. It can be started
// again after it has ended.
class Child {
 public:
  using Listener = std::function<void(std::string_view line)>;

  // With an `order`, the command leads to a worker (see remote.h), which is sent it.
  Child(std::string name, Command command, std::string order = "");

  // Without this, lines go to the console under the child's name.
  void set_listener(Listener listener) { listener_ = std::move(listener); }
  // Shows a line of this child's, unless it is an error: that is kept as its last words.
  // It reaches the console by the end of the Poll that heard it.
  void Show(std::string_view line);

  absl::Status Start();
  // Call often. Returns the exit status once, when the process has ended.
  std::optional<int> Poll();
  void Signal(int signal);
  // Kills a process that has been suspended for some seconds.
  void KillIfFrozen();

  const std::string& name() const { return name_; }
  bool running() const { return process_ != nullptr; }
  // These are of the latest process.
  double age() const { return Now() - started_at_; }
  bool connecting() const { return running() && !order_.empty() && !reached_; }
  bool delivered() const { return delivered_; }
  // Whether it, or a child of its own, has just said that environments are closing.
  bool closing() const;
  std::string last_words() const;
  // Why it ended with that status, which is not 0.
  absl::Status ErrorOf(int exit_status) const;

 private:
  void Read(std::string_view output);
  void Hear(std::string_view line);

  std::string name_;
  Command command_;
  std::string order_;
  Listener listener_;
  std::unique_ptr<Process> process_;
  double started_at_ = 0;
  double greeted_at_ = 0;
  std::optional<double> closing_at_;
  WaitClock suspended_;
  std::string unfinished_line_;
  std::string unshown_;
  std::string tail_;
  bool reached_ = false;
  bool delivered_ = false;
};

}  // namespace springbok
