// Apart from run_facts.cc, so that the fuzzer can link the flag parser without the environments.
#include "config/conditions.h"
#include "levels/suites.h"
#include "sc2/install.h"

namespace springbok {

absl::StatusOr<RunFacts> RunFacts::Of(const Settings& chosen, int cores, const Spec* spec) {
  RunFacts facts(chosen, cores);
  facts.spec_ = spec;
  SB_ASSIGN_OR_RETURN(facts.levels_, FindLevels(facts.Get(&Settings::level_name)));
  SB_ASSIGN_OR_RETURN(const std::vector<int> ports,
                      sc2::ParsePorts(facts.Get(&Settings::sc2_port)));
  if (facts.family() == Family::kSc2) facts.attached_games_ = static_cast<int>(ports.size());
  if (!ports.empty() && TwoSc2Agents().Holds(facts))
    facts.attached_games_ = std::max(facts.attached_games_ / 2, 1);
  return facts;
}

}  // namespace springbok
