#pragma once

#include <vector>

#include "learner/batching/epoch.h"
#include "model/plan.h"
#include "model/staging.h"

namespace springbok {

// A batch in the order of an epoch, on its device. The frames are not copied, so the batch must
// outlive this, as must the plan.
class ShuffledBatch {
 public:
  ShuffledBatch(const Plan& plan, const Compute& compute, const BatchView& batch,
                const Epoch& epoch)
      : plan_(plan), device_(DeviceOf(compute)), view_(batch), rows_(Upload(compute, epoch.rows)) {
    const at::Tensor columns = Upload(compute, epoch.columns);
    const Spec& spec = plan.spec;
    for (int i = 0; FramePool& pool : view_.observations)
      Gather(pool.stacks, batch.rows(), spec.observations[i++].stack, rows_);
    Gather(view_.choices, batch.rows(), std::ssize(spec.heads), rows_);
    Gather(view_.values, batch.rows(), spec.action_values(), rows_);
    Gather(view_.rewards, batch.rows(), 1, rows_);
    auto* outcomes = reinterpret_cast<int32_t*>(view_.outcomes);
    Gather(outcomes, batch.rows(), 1, rows_);
    view_.outcomes = reinterpret_cast<Outcome*>(outcomes);
    Gather(view_.state, batch.columns, plan.state_size(), columns);
    Gather(view_.levels, batch.columns, 1, columns);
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
  static at::Tensor Upload(const Compute& compute, const std::vector<int32_t>& indices) {
    return HostTensor(compute, {std::ssize(indices)}, at::kInt)
        .copy_(Borrow(indices.data(), {std::ssize(indices)}))
        .to(Floats(compute).dtype(at::kInt), /*non_blocking=*/true);
  }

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
