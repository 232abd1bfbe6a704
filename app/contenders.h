// Policies that a user names to play against: a run, a checkpoint, or random.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "actors/opponents.h"
#include "app/logdir.h"

namespace springbok {

// Nothing for random play. A run stands for its newest checkpoint. `asker` is for errors.
absl::StatusOr<std::optional<ChosenCheckpoint>> FindContender(const std::string& name,
                                                              std::string_view asker);

// For games of this spec. The checkpoint's model may be any, but one that is code must be the
// --model of `given`. A message calls it "it".
absl::StatusOr<Contender> LoadContender(const Checkpoint& checkpoint, const Spec& spec,
                                        const Settings& given);
// The same for a member of a league's pool.
absl::StatusOr<Contender> LoadMember(std::string_view bytes, const Spec& spec,
                                     const Settings& given);

}  // namespace springbok
