#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/clock.h"
#include "common/events.h"
#include "common/process.h"
#include "launch/lines.h"

namespace springbok {

// This program with these flags, its role first.
Command OwnProgram(const std::map<std::string, std::string>& flags,
                   std::map<std::string, std::string> environment = {});

// Whether another Springbok process started this one.
inline bool IsChild() { return HasSupervisor(); }

// Whether a process with this exit status was told to stop, or killed, and did not fail by itself.
bool WasStopped(int exit_status);

// One process of a run, here or behind ssh. What is known of it comes from its events and its exit
// status; its output is only shown and quoted. It can be started again after it has ended.
class Child {
 public:
  // Gets each event, and the output as kOutput events of whole lines.
  using Listener = std::function<void(const Event&)>;

  // With a `request`, the command leads to a worker (see remote.h), which is sent it.
  Child(std::string name, Command command, std::string request = "");

  // Without a listener, each event goes to Show.
  void set_listener(Listener listener) { listener_ = std::move(listener); }
  // Puts output and warnings on the console, under the child's name.
  void Show(const Event& event) const;
  // While paused, Poll takes output only from a process that has ended. It still takes events.
  void set_output_paused(bool paused) { output_paused_ = paused; }

  absl::Status Start();
  // Call often. Returns the exit status once, when the process has ended.
  std::optional<int> Poll();
  void CloseInput() { process_->CloseInput(); }
  void Signal(int signal);
  // Kills a process that has been suspended for some seconds.
  void KillIfFrozen();

  const std::string& name() const { return name_; }
  bool running() const { return process_ != nullptr; }
  // The rest are of the latest process.
  double age() const { return Now() - started_at_; }
  bool connecting() const { return running() && remote() && !known_.worker_ready; }
  bool delivered() const { return known_.delivered; }
  // Whether it, or a child of its own, has just said that environments are closing.
  bool closing() const;
  // The error that it has reported, if any.
  const absl::Status& error() const { return known_.error; }
  // Whether that status means that ssh could not reach the machine, or lost it.
  bool Unreachable(int exit_status) const;
  // Why it ended with that status: its error, or else how it ended and what it printed last.
  absl::Status ErrorOf(int exit_status) const;

 private:
  // What the events have told.
  struct Known {
    bool worker_ready = false;
    bool delivered = false;
    bool exited = false;
    std::optional<double> closing_at;
    absl::Status error;
  };

  bool remote() const { return !request_.empty(); }
  bool SshWasRefused() const;
  void Read(bool ended);
  void ReadEvents(std::string_view lines);
  void Handle(const Event& event);
  void PassOutputOn(std::string lines);

  std::string name_;
  Command command_;
  std::string request_;
  Listener listener_;
  bool output_paused_ = false;
  std::unique_ptr<Process> process_;
  // The event channel. ssh has a worker's events on its output, so this is then its standard error.
  Descriptor side_channel_;
  double started_at_ = 0;
  double pinged_at_ = 0;
  WaitClock suspended_;
  LineBuffer events_;
  LineBuffer output_;
  std::string tail_;
  Known known_;
};

}  // namespace springbok
