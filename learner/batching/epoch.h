// Which steps of a batch each minibatch of an epoch holds.
#pragma once

#include <cstdint>
#include <vector>

#include "common/random.h"

namespace springbok {

struct EpochShape {
  int steps = 1;    // T
  int columns = 1;  // B
  int minibatches = 1;
  bool whole_unrolls = false;  // For a recurrent network. Otherwise single steps are shuffled.
};

// A minibatch is laid out like a batch. One of single steps has them as its columns, with T = 0.
struct MinibatchPlace {
  int steps = 0;
  int columns = 0;
  int first_row = 0;  // In Epoch::rows.
  int first_column = 0;

  // Its first rows, which are learnt from. Any others end its unrolls.
  int learnt_rows() const { return steps == 0 ? columns : steps * columns; }
};

struct Epoch {
  std::vector<int32_t> rows;     // Of the batch, t * B + column, one minibatch after another.
  std::vector<int32_t> columns;  // Of the batch, likewise.
  std::vector<MinibatchPlace> minibatches;
};

// Every step is learnt from once, and the minibatches differ by at most one step or unroll. There
// must be enough for one in each.
Epoch DrawEpoch(const EpochShape& shape, Random& random);

}  // namespace springbok
