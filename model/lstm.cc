#include "model/lstm.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/sum.h>
#include <ATen/ops/zeros.h>

namespace springbok {
namespace {

float* RowOf(const at::Tensor& matrix, int64_t row) {
  return matrix.data_ptr<float>() + row * matrix.size(1);
}

// Room for a float32 matrix as an operand of this type, which may be the matrix itself.
at::Tensor OperandFor(const at::Tensor& matrix, at::ScalarType type) {
  return type == at::kFloat ? matrix : at::empty(matrix.sizes(), matrix.options().dtype(type));
}

// Brings these rows of the operand up to date, while they are in the cache, and returns them.
at::Tensor UpdateRows(const at::Tensor& operand, const at::Tensor& matrix, int64_t first,
                      int64_t count) {
  at::Tensor rows = operand.narrow(0, first, count);
  return operand.is_same(matrix) ? rows : rows.copy_(matrix.narrow(0, first, count));
}

}  // namespace

Lstm::Trace Lstm::Forward(const at::Tensor& input, int columns, const float* state,
                          const Outcome* outcomes) const {
  const int64_t rows = input.size(0);
  const auto states = [&](int64_t count) {
    return at::empty({count, plan_.units}, Floats(compute_));
  };
  const at::Tensor operand = input.contiguous().to(products_->operand_type());
  Trace trace = {.columns = columns,
                 .outcomes = outcomes,
                 .input = operand,
                 .gates = products_->Forward(operand, plan_.input),
                 .hidden = states(rows),
                 .cell = states(rows),
                 .hidden_in = states(rows + columns),
                 .cell_in = states(rows + columns)};
  const std::array<int64_t, 3> shape = {columns, 2, plan_.units};
  const at::Tensor initial =
      state ? Borrow(state, shape, DeviceOf(compute_)) : at::zeros(shape, Floats(compute_));
  trace.hidden_in.narrow(0, 0, columns).copy_(initial.select(1, 0));
  trace.cell_in.narrow(0, 0, columns).copy_(initial.select(1, 1));
  trace.hidden_operand = OperandFor(trace.hidden_in, products_->operand_type());
  for (int64_t row = 0; row < rows; row += columns) {
    const int64_t next = row + columns;
    products_->AddForward(UpdateRows(trace.hidden_operand, trace.hidden_in, row, columns),
                          plan_.recurrent, trace.gates.narrow(0, row, columns));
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
  const at::Tensor gates = trace.gates.narrow(0, 0, rows);
  const at::Tensor d_gates = OperandFor(gates, products_->operand_type());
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
    const at::Tensor d_step = UpdateRows(d_gates, gates, row, columns);
    if (row > 0) d_carried_hidden = products_->InputGradient(d_step, plan_.recurrent);
  }
  at::Tensor d_bias = parameters_.Gradient(plan_.input.bias);
  at::sum_out(d_bias, gates, 0);
  products_->StoreWeightGradient(trace.hidden_operand.narrow(0, 0, rows), d_gates, plan_.recurrent);
  products_->StoreWeightGradient(trace.input.narrow(0, 0, rows), d_gates, plan_.input.weight);
  return products_->InputGradient(d_gates, plan_.input.weight);
}

}  // namespace springbok
