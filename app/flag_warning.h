// The warning that names the flags which have no effect.
#pragma once

#include "config/commands.h"
#include "levels/registry.h"

namespace springbok {

// See FindUnusedFlags for the arguments. A child process says nothing, as its parent has. Returns
// `given` for a later call, which will not name the same flags again.
Settings WarnOfUnusedFlags(Settings given, command::Id id, const Config* run,
                           const Spec* spec = nullptr);

// For a command that does not itself open the run: a launcher, a dry run or bench.
void WarnBeforeLaunch(const Settings& given, command::Id id);

}  // namespace springbok
