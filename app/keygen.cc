#include <cstdio>

#include "absl/log/log.h"
#include "app/verbs.h"
#include "common/keys.h"

namespace springbok {

absl::Status RunKeygen(const Invocation& call) {
  SB_ASSIGN_OR_RETURN(const Keys keys, NewKeys());
  const std::optional<std::string>& path = call.given.key_file;
  if (!path) {
    std::fputs(KeyFileText(keys).c_str(), stdout);
    return absl::OkStatus();
  }
  SB_RETURN_IF_ERROR(WriteKeyFile(*path, KeyFileText(keys)));
  LOG(INFO) << "wrote " << *path
            << "; give it to every learner and actor as --key_file, and to nobody else";
  return absl::OkStatus();
}

}  // namespace springbok
