// One unit of an LSTM step. See scalar-inl.h for how this folder is used, and optimizer-inl.h for
// what an `Element` is. Here it stands for a position within the row.

SB_MATH F Sigmoid(F x) { return Splat(0.5F) * HyperbolicTangent(Splat(0.5F) * x) + Splat(0.5F); }

SB_MATH bool Continues(const Outcome* outcomes, int64_t row) {
  return outcomes == nullptr || outcomes[row] == Outcome::kRunning;
}

template <typename Element>
SB_MATH void LstmUnitForward(const LstmForwardArgs& args, int64_t row, const Element& unit) {
  const int64_t units = args.units;
  const int64_t at = row * units;
  float* gates = args.gates + 4 * at;
  const F input = Sigmoid(unit.Load(gates));
  const F forget = Sigmoid(unit.Load(gates + units));
  const F candidate = HyperbolicTangent(unit.Load(gates + 2 * units));
  const F output = Sigmoid(unit.Load(gates + 3 * units));
  const F cell = forget * unit.Load(args.cell_in + at) + input * candidate;
  const F hidden = output * HyperbolicTangent(cell);
  unit.Store(gates, input);
  unit.Store(gates + units, forget);
  unit.Store(gates + 2 * units, candidate);
  unit.Store(gates + 3 * units, output);
  unit.Store(args.cell + at, cell);
  unit.Store(args.hidden + at, hidden);
  const bool continues = Continues(args.outcomes, row);
  unit.Store(args.carried_cell + at, continues ? cell : Splat(0));
  unit.Store(args.carried_hidden + at, continues ? hidden : Splat(0));
}

template <typename Element>
SB_MATH void LstmUnitBackward(const LstmBackwardArgs& args, int64_t row, const Element& unit) {
  const int64_t units = args.units;
  const int64_t at = row * units;
  float* gates = args.gates + 4 * at;
  const F one = Splat(1);
  const F input = unit.Load(gates);
  const F forget = unit.Load(gates + units);
  const F candidate = unit.Load(gates + 2 * units);
  const F output = unit.Load(gates + 3 * units);
  const F squashed = HyperbolicTangent(unit.Load(args.cell + at));
  F d_hidden = unit.Load(args.d_hidden + at);
  F d_cell = Splat(0);
  if (Continues(args.outcomes, row)) {
    d_hidden = d_hidden + unit.Load(args.d_carried_hidden + at);
    d_cell = unit.Load(args.d_cell + at);
  }
  d_cell = d_cell + d_hidden * output * (one - squashed * squashed);
  unit.Store(gates, d_cell * candidate * input * (one - input));
  unit.Store(gates + units, d_cell * unit.Load(args.cell_in + at) * forget * (one - forget));
  unit.Store(gates + 2 * units, d_cell * input * (one - candidate * candidate));
  unit.Store(gates + 3 * units, d_hidden * squashed * output * (one - output));
  unit.Store(args.d_cell + at, d_cell * forget);
}
