#pragma once

#include <ATen/ops/empty.h>

#include <vector>

#include "learner/batching/epoch.h"
#include "model/plan.h"
#include "model/staging.h"

namespace springbok {

// An epoch's rows and columns on the device. All epochs use the same memory there.
class EpochOrder {
 public:
  explicit EpochOrder(const Compute& compute) : compute_(compute) {}

  void Upload(const Epoch& epoch) {
    Upload(epoch.rows, rows_);
    Upload(epoch.columns, columns_);
  }

  const at::Tensor& rows() const { return rows_; }
  const at::Tensor& columns() const { return columns_; }

 private:
  void Upload(const std::vector<int32_t>& indices, at::Tensor& out) const {
    if (!out.defined()) out = at::empty({std::ssize(indices)}, Floats(compute_).dtype(at::kInt));
    UploadNumbers(compute_, indices, out);
  }

  Compute compute_;
  at::Tensor rows_;
  at::Tensor columns_;
};

// A batch in the order of an epoch, on its device. The frames are not copied, so the batch must
// outlive this, as must the plan.
class ShuffledBatch {
 public:
  ShuffledBatch(const Plan& plan, const Compute& compute, const BatchView& batch,
                const EpochOrder& order)
      : plan_(plan), device_(DeviceOf(compute)), view_(batch), rows_(order.rows()) {
    const Spec& spec = plan.spec;
    for (int i = 0; FramePool& pool : view_.observations)
      Gather(pool.stacks, batch.rows(), spec.observations[i++].stack, rows_);
    Gather(view_.choices, batch.rows(), std::ssize(spec.heads), rows_);
    Gather(view_.values, batch.rows(), spec.action_values(), rows_);
    Gather(view_.rewards, batch.rows(), 1, rows_);
    auto* outcomes = reinterpret_cast<int32_t*>(view_.outcomes);
    Gather(outcomes, batch.rows(), 1, rows_);
    view_.outcomes = reinterpret_cast<Outcome*>(outcomes);
    Gather(view_.state, batch.columns, plan.state_size(), order.columns());
    Gather(view_.levels, batch.columns, 1, order.columns());
    view_.log_probs = view_.logits = nullptr;
  }

  BatchView View(const MinibatchPlace& place) const {
    const Spec& spec = plan_.spec;
    const int64_t row = place.first_row;
    BatchView view = view_;
    view.steps = place.steps;
    view.columns = place.columns;
    for (int i = 0; FramePool& pool : view.observations)
      pool.stacks += row * spec.observations[i++].stack;
    view.choices += row * std::ssize(spec.heads);
    view.values += row * spec.action_values();
    view.rewards += row;
    view.outcomes += row;
    view.state += int64_t{place.first_column} * plan_.state_size();
    view.levels += place.first_column;
    return view;
  }

  // Which row of the batch each row of that view is.
  const int32_t* Rows(const MinibatchPlace& place) const {
    return rows_.data_ptr<int32_t>() + place.first_row;
  }

 private:
  // Points `array`, which is [rows][width], at a copy of the rows that `order` names.
  template <typename T>
  void Gather(T*& array, int64_t rows, int64_t width, const at::Tensor& order) {
    if (width == 0) return;
    const at::Tensor all = Borrow(array, {rows, width}, device_).squeeze(1);
    array = gathered_.emplace_back(all.index_select(0, order)).data_ptr<T>();
  }

  const Plan& plan_;
  at::Device device_;
  BatchView view_;
  at::Tensor rows_;
  std::vector<at::Tensor> gathered_;
};

}  // namespace springbok
