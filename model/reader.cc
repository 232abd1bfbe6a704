#include "model/reader.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <utility>

namespace springbok {

Reader::Reader(const Plan& plan, const ReaderPlan& reader, const Compute& compute,
               Parameters& parameters)
    : spec_(plan.spec.observations[reader.observation]),
      plan_(reader),
      compute_(compute),
      parameters_(parameters),
      lstm_(reader.lstm, compute, parameters),
      lengths_(
          at::arange(1, spec_.elements() + 1, at::TensorOptions(DeviceOf(compute)).dtype(at::kLong))
              .view({-1, 1})) {}

at::Tensor Reader::Forward(const BatchView& batch, bool training) {
  const FramePool& pool = batch.observations[plan_.observation];
  const int64_t rows = batch.rows();
  const at::Tensor tokens = Borrow(reinterpret_cast<const int32_t*>(pool.frames),
                                   {pool.size, spec_.elements()}, DeviceOf(compute_))
                                .index_select(0, Borrow(pool.stacks, {rows}, DeviceOf(compute_)));
  const at::Tensor length = tokens.ne(0).cumprod(1, at::kLong).sum(1);
  // Most instructions are short or empty, but a GPU could not say so without being waited for.
  const int64_t steps =
      compute_.device_path ? spec_.elements() : std::max<int64_t>(length.max().item<int64_t>(), 1);
  const at::Tensor ids = tokens.narrow(1, 0, steps).t().contiguous();
  const at::Tensor is_last = lengths_.narrow(0, 0, steps).eq(length).to(at::kFloat).unsqueeze(2);
  const at::Tensor embedded = at::empty({steps * rows, kEmbeddingWidth}, Floats(compute_));
  compute_.kernels->embedding_forward({LookupsOf(ids),
                                       parameters_.Weight(plan_.embedding).data_ptr<float>(),
                                       embedded.data_ptr<float>()});
  Lstm::Trace trace = lstm_.Forward(embedded, static_cast<int>(rows), nullptr, nullptr);
  const at::Tensor features = trace.hidden.view({steps, rows, -1}).mul(is_last).sum(0);
  if (training) {
    ids_ = ids;
    is_last_ = is_last;
    trace_ = std::move(trace);
  }
  return features;
}

void Reader::Backward(const at::Tensor& d_features) {
  const at::Tensor d_all_rows = at::zeros({ids_.size(1), kReaderUnits}, Floats(compute_));
  d_all_rows.narrow(0, 0, d_features.size(0)).copy_(d_features);
  const at::Tensor d_hidden = is_last_.mul(d_all_rows).contiguous().view({-1, kReaderUnits});
  const at::Tensor d_embedded = lstm_.Backward(trace_, d_hidden);
  compute_.kernels->embedding_backward({LookupsOf(ids_), d_embedded.data_ptr<float>(),
                                        parameters_.Gradient(plan_.embedding).data_ptr<float>()});
}

kernels::Lookups Reader::LookupsOf(const at::Tensor& ids) const {
  return {ids.numel(), ids.data_ptr<int32_t>(), spec_.vocabulary, kEmbeddingWidth, /*padding=*/0};
}

}  // namespace springbok
