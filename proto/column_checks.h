// What a peer's unrolls must satisfy before they are learnt from.
#pragma once

#include <span>

#include "proto/block_codec.h"

namespace springbok {

// Checks ranges, masks and finiteness in these columns of the batch. `finals` are their final
// observations, ordered by column and then by step.
absl::Status CheckColumns(const Batch& batch, Columns columns,
                          std::span<const FinalObservation> finals);

}  // namespace springbok
