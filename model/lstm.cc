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

Lstm::Trace Lstm::Forward(const at::Tensor& input, int columns, const float* state,
                          const Outcome* outcomes) const {
  const int64_t rows = input.size(0);
  const auto states = [&](int64_t count) {
    return at::empty({count, plan_.units}, Floats(compute_));
  };
  Trace trace = {.columns = columns,
                 .outcomes = outcomes,
                 .input = input,
                 .gates = at::linear(input, parameters_.Weight(plan_.input.weight),
                                     parameters_.Weight(plan_.input.bias)),
                 .hidden = states(rows),
                 .cell = states(rows),
                 .hidden_in = states(rows + columns),
                 .cell_in = states(rows + columns)};
  const std::array<int64_t, 3> shape = {columns, 2, plan_.units};
  const at::Tensor initial =
      state ? Borrow(state, shape, DeviceOf(compute_)) : at::zeros(shape, Floats(compute_));
  trace.hidden_in.narrow(0, 0, columns).copy_(initial.select(1, 0));
  trace.cell_in.narrow(0, 0, columns).copy_(initial.select(1, 1));
  const at::Tensor recurrent = parameters_.Weight(plan_.recurrent).t();
  for (int64_t row = 0; row < rows; row += columns) {
    const int64_t next = row + columns;
    trace.gates.narrow(0, row, columns).addmm_(trace.hidden_in.narrow(0, row, columns), recurrent);
    compute_.kernels->lstm_forward({.rows = columns,
                                    .units = plan_.units,
                                    .outcomes = outcomes && next < rows ? outcomes + next : nullptr,
                                    .cell_in = RowOf(trace.cell_in, row),
                                    .gates = RowOf(trace.gates, row),
                                    .cell = RowOf(trace.cell, row),
                                    .hidden = RowOf(trace.hidden, row),
                                    .carried_cell = RowOf(trace.cell_in, next),
                                    .carried_hidden = RowOf(trace.hidden_in, next)});
  }
  return trace;
}

at::Tensor Lstm::Backward(const Trace& trace, const at::Tensor& d_hidden) {
  const int64_t rows = d_hidden.size(0);
  const int columns = trace.columns;
  at::Tensor d_carried_hidden = at::zeros({columns, plan_.units}, Floats(compute_));
  const at::Tensor d_cell = at::zeros({columns, plan_.units}, Floats(compute_));
  const at::Tensor& recurrent = parameters_.Weight(plan_.recurrent);
  for (int64_t row = rows - columns; row >= 0; row -= columns) {
    compute_.kernels->lstm_backward(
        {.rows = columns,
         .units = plan_.units,
         .outcomes = trace.outcomes ? trace.outcomes + row + columns : nullptr,
         .cell_in = RowOf(trace.cell_in, row),
         .cell = RowOf(trace.cell, row),
         .d_hidden = RowOf(d_hidden, row),
         .d_carried_hidden = RowOf(d_carried_hidden, 0),
         .d_cell = RowOf(d_cell, 0),
         .gates = RowOf(trace.gates, row)});
    if (row > 0) at::mm_out(d_carried_hidden, trace.gates.narrow(0, row, columns), recurrent);
  }
  const at::Tensor d_gates = trace.gates.narrow(0, 0, rows);
  at::Tensor d_recurrent = parameters_.Gradient(plan_.recurrent);
  at::mm_out(d_recurrent, d_gates.t(), trace.hidden_in.narrow(0, 0, rows));
  parameters_.StoreLinearGradients(plan_.input, trace.input.narrow(0, 0, rows), d_gates);
  return d_gates.mm(parameters_.Weight(plan_.input.weight));
}

}  // namespace springbok
