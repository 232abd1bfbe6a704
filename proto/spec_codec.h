#pragma once

#include "common/spec.h"
#include "common/status.h"
#include "proto/wire.pb.h"

namespace springbok {

wire::Spec EncodeSpec(const Spec& spec);
// The result has passed Validate.
absl::StatusOr<Spec> DecodeSpec(const wire::Spec& message);

}  // namespace springbok
