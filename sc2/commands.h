// What the agent sees of a scene and may do in it, and the command that an action stands for.
#pragma once

#include "envs/environment.h"
#include "sc2/features.h"

namespace springbok::sc2 {

// In the order of the spec.
enum Tensor { kUnitsTensor, kGlobalsTensor, kFunctionMask, kSubjectMask, kTargetMask };
enum Head { kFunctionHead, kSubjectHead, kPointHead, kTargetHead };

// The subject head's last choice is every unit that can do the function. A scenario whose functions
// take no unit as their target has neither that head nor its mask.
Spec SpecOf(const Scenario& scenario);

void WriteObservation(const Scenario& scenario, const Scene& scene, ObservationView out);

// False if the action asks for nothing: no_op, or a subject that cannot do the function.
bool MakeCommand(const Scenario& scenario, const Scene& scene, std::span<const int32_t> choices,
                 api::ActionRawUnitCommand& command);

}  // namespace springbok::sc2
