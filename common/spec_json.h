// A spec as JSON: in checkpoints, in exported policies, and from Python.
#pragma once

#include <nlohmann/json.hpp>

#include "common/spec.h"

namespace springbok {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ObservationSpec, name, kind, shape, stack,
                                                vocabulary)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HeadSpec, name, kind, size, mask, used_with, table,
                                                grid, bounds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Spec, observations, heads)

}  // namespace springbok
