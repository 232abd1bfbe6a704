#include "model/lstm.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/zeros.h>

namespace springbok {
namespace {

float* RowOf(const at::Tensor& matrix, int64_t row) {
  return matrix.data_ptr<float>() + row * matrix.size(1);
}

}  // namespace

Lstm::Trace Lstm::Forward(const at::Tensor& input, const BatchView& batch) const {
  const int64_t columns = batch.columns;
  const auto states = [&](int64_t rows) { return at::empty({rows, kLstmUnits}, Floats(compute_)); };
  Trace trace = {.input = input,
                 .gates = at::linear(input, parameters_.Weight(plan_.lstm_input.weight),
                                     parameters_.Weight(plan_.lstm_input.bias)),
                 .hidden = states(batch.rows()),
                 .cell = states(batch.rows()),
                 .hidden_in = states(batch.rows() + columns),
                 .cell_in = states(batch.rows() + columns)};
  const at::Tensor initial = Borrow(batch.state, {columns, 2, kLstmUnits}, DeviceOf(compute_));
  trace.hidden_in.narrow(0, 0, columns).copy_(initial.select(1, 0));
  trace.cell_in.narrow(0, 0, columns).copy_(initial.select(1, 1));
  const at::Tensor recurrent = parameters_.Weight(plan_.lstm_recurrent).t();
  for (int t = 0; t <= batch.steps; ++t) {
    const int64_t row = batch.row(t, 0);
    const int64_t next = row + columns;
    trace.gates.narrow(0, row, columns).addmm_(trace.hidden_in.narrow(0, row, columns), recurrent);
    compute_.kernels->lstm_forward({.rows = batch.columns,
                                    .units = kLstmUnits,
                                    .outcomes = t < batch.steps ? batch.outcomes + next : nullptr,
                                    .cell_in = RowOf(trace.cell_in, row),
                                    .gates = RowOf(trace.gates, row),
                                    .cell = RowOf(trace.cell, row),
                                    .hidden = RowOf(trace.hidden, row),
                                    .carried_cell = RowOf(trace.cell_in, next),
                                    .carried_hidden = RowOf(trace.hidden_in, next)});
  }
  return trace;
}

at::Tensor Lstm::Backward(const Trace& trace, const BatchView& batch, const at::Tensor& d_hidden) {
  const int64_t columns = batch.columns;
  at::Tensor d_carried_hidden = at::zeros({columns, kLstmUnits}, Floats(compute_));
  const at::Tensor d_cell = at::zeros({columns, kLstmUnits}, Floats(compute_));
  const at::Tensor& recurrent = parameters_.Weight(plan_.lstm_recurrent);
  for (int t = batch.steps - 1; t >= 0; --t) {
    const int64_t row = batch.row(t, 0);
    compute_.kernels->lstm_backward({.rows = batch.columns,
                                     .units = kLstmUnits,
                                     .outcomes = batch.outcomes + row + columns,
                                     .cell_in = RowOf(trace.cell_in, row),
                                     .cell = RowOf(trace.cell, row),
                                     .d_hidden = RowOf(d_hidden, row),
                                     .d_carried_hidden = RowOf(d_carried_hidden, 0),
                                     .d_cell = RowOf(d_cell, 0),
                                     .gates = RowOf(trace.gates, row)});
    if (t > 0) at::mm_out(d_carried_hidden, trace.gates.narrow(0, row, columns), recurrent);
  }
  const int64_t rows = d_hidden.size(0);
  const at::Tensor d_gates = trace.gates.narrow(0, 0, rows);
  at::Tensor d_recurrent = parameters_.Gradient(plan_.lstm_recurrent);
  at::mm_out(d_recurrent, d_gates.t(), trace.hidden_in.narrow(0, 0, rows));
  parameters_.StoreLinearGradients(plan_.lstm_input, trace.input.narrow(0, 0, rows), d_gates);
  return d_gates.mm(parameters_.Weight(plan_.lstm_input.weight));
}

}  // namespace springbok
