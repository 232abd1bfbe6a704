// Finding the flags that the user gave and that have no effect. docs/flags.md has the rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/commands.h"

namespace springbok {

struct UnusedFlag {
  std::string_view name;
  std::string reason;
};

// Among those that have a source in `given`. `run` is null if its settings are not known yet, and
// then only the command is a reason.
std::vector<UnusedFlag> FindUnusedFlags(const Settings& given, command::Id id, const Config* run,
                                        const Spec* spec = nullptr);

// One line, in which flags with the same reason stand together.
std::string DescribeUnusedFlags(const std::vector<UnusedFlag>& flags);

}  // namespace springbok
