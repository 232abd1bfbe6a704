// The commands beside training and testing: `springbok VERB [OPERAND...] [flags]`.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/settings.h"

namespace springbok {

struct Invocation {
  Settings given;  // Where an operand may stand for a flag, it is here too.
  std::vector<std::string> operands;
};

absl::Status RunVerb(const std::string& name, std::span<const std::string> arguments);

absl::Status RunBench(const Invocation& call);
absl::Status RunCheck(const Invocation& call);
absl::Status RunSweep(const Invocation& call);
absl::Status RunExport(const Invocation& call);
absl::Status RunReport(const Invocation& call);
absl::Status RunMatch(const Invocation& call);
absl::Status RunKeygen(const Invocation& call);
absl::Status RunSc2Probe(const Invocation& call);
absl::Status RunStatus(const Invocation& call);

}  // namespace springbok
