#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/process.h"

namespace springbok::gym {

// A Python process that runs springbok.host, which describes the requests. Used by one thread.
class Host {
 public:
  static absl::StatusOr<std::unique_ptr<Host>> Start(const fs::path& python);
  // Gives the environments a moment to close.
  ~Host();

  // The reply is valid until the next call. An exception's traceback is shown, and its last line is
  // the error.
  absl::StatusOr<std::string_view> Ask(char request, std::string_view payload);

 private:
  Host(Descriptor socket, std::unique_ptr<Process> process)
      : socket_(std::move(socket)), process_(std::move(process)) {}
  absl::Status Receive(void* out, size_t size);
  void PassOutputOn();
  absl::Status Lost();

  Descriptor socket_;
  std::unique_ptr<Process> process_;
  std::string buffer_;
  std::string unfinished_line_;
  std::string last_line_;
  double listened_at_ = 0;
};

}  // namespace springbok::gym
