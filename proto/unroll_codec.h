// Between a column of a Batch and the wire.
#pragma once

#include "common/batch.h"
#include "common/status.h"
#include "proto/wire.pb.h"

namespace springbok {

// Overwrites all of `out` but its weights version and task, reusing its memory.
void EncodeUnroll(const Batch& batch, int column, wire::Unroll& out);

// Trusts nothing in `unroll`. On success its final observations are added to the batch's. On
// failure only the column has changed, and another unroll must be decoded into it.
absl::Status DecodeUnroll(const wire::Unroll& unroll, int column, Batch& batch);

}  // namespace springbok
