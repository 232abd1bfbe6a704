#pragma once

#include <functional>

#include "model/tensors.h"

namespace springbok {

// The learners that share one set of statistics. Each must make the same calls in the same order.
struct Peers {
  int count = 1;
  std::function<void(const at::Tensor&)> sum_in_place;  // Needed only for more than one.

  // The sum and the mean over all learners. Both may overwrite `own`.
  at::Tensor Sum(at::Tensor own) const {
    if (count > 1) sum_in_place(own = own.contiguous());
    return own;
  }
  at::Tensor Mean(const at::Tensor& own) const { return Sum(own).div_(count); }
};

}  // namespace springbok
