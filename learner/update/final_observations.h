#pragma once

#include <ATen/ops/empty.h>

#include <algorithm>
#include <map>
#include <utility>

#include "model/network.h"
#include "model/staging.h"

namespace springbok {

// The last observations of one batch's truncated episodes, on the device. For each padded count
// they are always in the same memory there.
class FinalObservations {
 public:
  explicit FinalObservations(const Compute& compute) : compute_(compute) {}

  // As for StagedBatch::Upload, a Fence must pass before the next call.
  void Upload(const Batch& batch) {
    const std::vector<FinalObservation>& finals = batch.finals();
    const int count = static_cast<int>(finals.size());
    padded_ = count == 0 ? 0 : PaddedRows(compute_, count);
    if (count == 0) return;
    Batch gathered = batch.GatherFinals(StagedBatch::Allocator(compute_), padded_);
    if (!compute_.device_path) staged_.clear();
    if (staged_.contains(padded_)) {
      staged_.at(padded_).batch.host() = std::move(gathered);
    } else {
      staged_.emplace(padded_,
                      Staged{StagedBatch(std::move(gathered), compute_, /*own_stream=*/false),
                             at::empty({2, padded_}, Floats(compute_).dtype(at::kLong))});
    }
    Staged& staged = staged_.at(padded_);
    view_ = staged.batch.Upload();
    // The padding repeats the last one.
    std::vector<int64_t> values(staged.indices.numel());
    for (int i = 0; i < padded_; ++i) {
      const int own = std::min(i, count - 1);
      values[i] = batch.view().row(finals[own].step, finals[own].column);
      values[padded_ + i] = own;
    }
    UploadNumbers(compute_, values, staged.indices);
  }

  int padded_count() const { return padded_; }

  // A truncated episode bootstraps from its own last observation: one more step of the network,
  // from the state that the step before left in `outputs`. Writes the values to those steps'
  // places.
  void Value(Network& network, const Network::Outputs& outputs, const at::Tensor& places) const {
    if (padded_ == 0) return;
    const at::Tensor& indices = staged_.at(padded_).indices;
    BatchView finals = view_;
    at::Tensor state;
    if (outputs.hidden.defined()) {
      state = outputs.State().index_select(0, indices[0]);
      finals.state = state.data_ptr<float>();
    }
    const at::Tensor values = network.Forward(finals, /*training=*/false).values;
    places.index_copy_(0, indices[0], values.index_select(0, indices[1]));
  }

 private:
  struct Staged {
    StagedBatch batch;
    at::Tensor indices;  // For each: the batch's row before it, and its own row here.
  };

  Compute compute_;
  int padded_ = 0;
  std::map<int, Staged> staged_;
  BatchView view_;
};

}  // namespace springbok
