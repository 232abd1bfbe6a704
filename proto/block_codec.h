// Between the columns of a Batch and a block on the wire.
#pragma once

#include <span>

#include "common/batch.h"
#include "common/status.h"
#include "proto/wire.pb.h"

namespace springbok {

// kLz4 still leaves very small frames as they are.
enum class Compression { kNone, kLz4 };

inline int ColumnsOf(const wire::Block& block) { return block.levels_size(); }
// Whether Compression::kLz4 compresses this observation's frames.
bool IsCompressed(const ObservationSpec& observation);

// Overwrites `out` with these ascending ranges of the batch's columns, reusing its memory.
void EncodeBlock(const Batch& batch, std::span<const Columns> ranges, Compression compression,
                 wire::Block& out);
// The same for all columns.
void EncodeBlock(const Batch& batch, Compression compression, wire::Block& out);

// Checks that each array of a peer's block has the size that its columns have in this batch. The
// next two functions need a block that has passed.
absl::Status CheckLayout(const wire::Block& block, const Batch& batch);

// Copies the block's columns `from` to the batch's columns from `to` on, adds their final
// observations to the batch's, and checks their contents. After a failure the batch's final
// observations are as before, and those columns must be filled again.
absl::Status DecodeColumns(const wire::Block& block, Columns from, Batch& batch, int to);
// The same without the checks, for columns that DecodeColumns has accepted before.
void CopyColumns(const wire::Block& block, Columns from, Batch& batch, int to);

// CheckLayout, then DecodeColumns for the whole block, which must fit in the batch from `to` on.
absl::Status DecodeBlock(const wire::Block& block, Batch& batch, int to = 0);

}  // namespace springbok
