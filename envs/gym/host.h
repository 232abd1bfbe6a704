#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/process.h"

namespace springbok::gym {

// A Python process that runs springbok.host, which describes the requests. Used by one thread.
class Host {
 public:
  // `slots` is the descriptor of the memory that is shared.
  static absl::StatusOr<std::unique_ptr<Host>> Start(const fs::path& python, int slots,
                                                     double timeout_seconds);
  // Waits for the environments to close.
  ~Host();

  // Requests are answered in order. One may be sent before the last one's reply has been awaited.
  absl::Status Send(char request, std::string_view payload);
  // The reply is valid until the next call. An exception's traceback is shown, and its last line is
  // the error. The arguments are for messages.
  absl::StatusOr<std::string_view> Await(char request, std::string_view level);
  // Both of those.
  absl::StatusOr<std::string_view> Ask(char request, std::string_view payload,
                                       std::string_view level);

 private:
  Host(Descriptor socket, std::unique_ptr<Process> process, double timeout_seconds)
      : socket_(std::move(socket)),
        process_(std::move(process)),
        timeout_seconds_(timeout_seconds) {}
  // Waits a moment for bytes. Returns how many came, or -1 if no more will.
  ssize_t Listen(char* out, size_t size);
  absl::Status Receive(void* out, size_t size, char request, std::string_view level);
  bool AwaitClosing();
  void AwaitExit();
  void PassOutputOn();
  absl::Status Lost();

  Descriptor socket_;
  std::unique_ptr<Process> process_;
  double timeout_seconds_;
  int awaited_ = 0;  // Replies that are still to come.
  std::string buffer_;
  std::string unfinished_line_;
  std::string last_line_;
  double listened_at_ = 0;
};

}  // namespace springbok::gym
