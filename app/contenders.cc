#include "app/contenders.h"

#include <utility>

#include "common/text.h"
#include "config/compare.h"
#include "config/stored.h"

namespace springbok {

absl::StatusOr<std::optional<ChosenCheckpoint>> FindContender(const std::string& name,
                                                              std::string_view asker) {
  if (name == kRandomPlayer) return std::nullopt;
  std::error_code ignored;
  if (name.empty() || !fs::exists(name, ignored)) {
    return BadInput(asker, " takes a run's folder, a checkpoint or random, and there is no '",
                    Printable(name), "'");
  }
  return ChooseCheckpoint(ChoiceOf(name), asker);
}

absl::StatusOr<Contender> LoadContender(const Checkpoint& checkpoint, const Spec& spec,
                                        const Settings& given) {
  if (checkpoint.spec != spec) {
    return BadInput("it was trained for [", Describe(checkpoint.spec), "] but this game has [",
                    Describe(spec), "]; its level, --env_options or --observe_seat differ");
  }
  SB_ASSIGN_OR_RETURN(const Settings stored, ReadStoredSettings(checkpoint.settings));
  Settings named = {.precision = given.precision};
  if (HasModelFile(stored) && HasModelFile(given)) named.model = given.model;
  SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(named, stored));
  SB_ASSIGN_OR_RETURN(const Plan plan, MakePlan(spec, options.acting.model));
  SB_ASSIGN_OR_RETURN(const TrainingState state, checkpoint.StateFor(plan));
  auto policy = std::make_unique<LocalPolicy>(plan, ActingCompute(options.acting.precision));
  SB_RETURN_IF_ERROR(policy->Load(state.weights));
  return Contender{std::move(policy), plan.state_size(), {plan.options.log_deviation_below()}};
}

absl::StatusOr<Contender> LoadMember(std::string_view bytes, const Spec& spec,
                                     const Settings& given) {
  if (bytes.empty()) return MakeRandomContender();
  SB_ASSIGN_OR_RETURN(const Checkpoint checkpoint, DecodeCheckpoint(bytes, "an opponent"));
  return LoadContender(checkpoint, spec, given);
}

}  // namespace springbok
