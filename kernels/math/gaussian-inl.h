// What acting and learning both need of a Gaussian. See scalar-inl.h for how this folder is used.

struct Deviation {
  F log;
  F slope;  // The derivative of `log` by the policy's output.
  F inverse;
};

SB_MATH Deviation DeviationOf(F output, float log_deviation_below) {
  const F limit = Select(output < Splat(0), Splat(log_deviation_below), Splat(kLogDeviationAbove));
  const F squashed = HyperbolicTangent(output / limit);
  return {limit * squashed, Splat(1) - squashed * squashed,
          Exponential(Splat(0) - limit * squashed)};
}

// The log-density at the mean. 0.9189 is log(2 pi) / 2.
SB_MATH F LogPeak(F log_deviation) { return Splat(-0.91893853F) - log_deviation; }
