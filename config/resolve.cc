#include "config/resolve.h"

#include <algorithm>

#include "config/run_facts.h"
#include "config/validate.h"

namespace springbok {
namespace {

// Frames are counted by --num_action_repeats, so that becomes the mean of an id's own frame skip.
absl::Status AdoptFrameSkip(const Settings& given, const RunFacts& facts, Config& config) {
  const auto [least, most] = std::ranges::minmax(facts.levels(), {}, &Level::frame_skip);
  if (most.frame_skip == 0) return absl::OkStatus();
  if (given.num_action_repeats && !facts.chosen().frame_skip_from_id.has_value())
    config.frame_skip_from_id = false;
  if (!config.frame_skip_from_id) return absl::OkStatus();
  if (least.frame_skip != most.frame_skip) {
    return BadInput("the ids of ", least.game, " and ", most.game,
                    " in --level_name have different frame skips; name them alike, or give all "
                    "--num_action_repeats with --noframe_skip_from_id");
  }
  config.num_action_repeats = most.frame_skip;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Config> Resolve(const Settings& given, const Settings& inherited, int cores,
                               const Spec* spec) {
  SB_RETURN_IF_ERROR(CheckStorable(given));
  const Settings chosen = Merge(given, Select(inherited, kInCheckpoint));
  if (chosen.deterministic.value_or(false)) cores = kDeterministicCores;
  SB_ASSIGN_OR_RETURN(RunFacts facts, RunFacts::Of(chosen, cores, spec));
  Config config = ToConfig(facts.GetAll());
  // A resumed run may have more learners than it had actors.
  if (!given.num_actors) config.num_actors = std::max(config.num_actors, config.num_learners);
  SB_RETURN_IF_ERROR(AdoptFrameSkip(given, facts, config));
  SB_RETURN_IF_ERROR(CheckAllowed(config));
  return config;
}

}  // namespace springbok
