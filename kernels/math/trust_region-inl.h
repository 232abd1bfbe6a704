// LASER's trust region (Schmitt et al. 2020, arXiv:1909.11583). It follows loss-inl.h, and takes
// the same `Row`.

// With capped ratios V-trace finds the value of the implied policy, which is proportional to
// min(pi, clip_rho * mu). This is KL(pi, implied policy) for one categorical head.
template <typename Row>
SB_MATH F HeadDivergence(const Row& row, const Row& behaviour, int first, int size, F log_cap) {
  const Softmax pi = HeadSoftmax(row, first, size, Splat(kUnused));
  const Softmax mu = HeadSoftmax(behaviour, first, size, Splat(kUnused));
  F mean_excess = Splat(0);
  F implied_sum = Splat(0);
  for (int i = first; i < first + size; ++i) {
    const F log_pi = ShiftedLogit(row, i, pi.largest) - pi.log_sum;
    const F log_mu = ShiftedLogit(behaviour, i, mu.largest) - mu.log_sum;
    const F excess = AtLeast(log_pi - log_mu - log_cap, 0);
    mean_excess = mean_excess + Exponential(log_pi) * excess;
    implied_sum = implied_sum + Exponential(log_pi - excess);
  }
  return mean_excess + Logarithm(AtLeast(implied_sum, 1e-30F));
}

// KL(pi, mu) for one continuous value, whose implied policy has no closed form.
template <typename Row>
SB_MATH F GaussianDivergence(const LossArgs& args, const Row& row, const Row& behaviour,
                             int index) {
  const int spread = args.width - args.gaussians + index;
  const int mean = spread - args.gaussians;
  const Deviation pi = DeviationOf(row.Logit(spread), args.log_deviation_below);
  const Deviation mu = DeviationOf(behaviour.Logit(spread), args.log_deviation_below);
  const F ratio = mu.inverse / pi.inverse;
  const F gap = (row.Logit(mean) - behaviour.Logit(mean)) * mu.inverse;
  return mu.log - pi.log + Splat(0.5F) * (ratio * ratio + gap * gap - Splat(1));
}

// The sum over all heads, used or not: a limit that depended on the action would bias the gradient.
// `row` is at `step` of the batch.
template <typename Row>
SB_MATH F Divergence(const LossArgs& args, const Row& row, int64_t step) {
  Row behaviour = row;
  behaviour.logits = args.behaviour_logits + step * args.width;
  const F log_cap = Logarithm(Splat(args.options.clip_rho));
  F sum = Splat(0);
  for (int head = 0, first = 0; head < args.heads; first += args.head_sizes[head++]) {
    if (args.head_sizes[head] > 0)
      sum = sum + HeadDivergence(row, behaviour, first, args.head_sizes[head], log_cap);
  }
  for (int i = 0; i < args.gaussians; ++i) sum = sum + GaussianDivergence(args, row, behaviour, i);
  return sum;
}

// 1 inside the trust region, and 0 outside. A NaN is inside, so that it reaches the gradient.
SB_MATH F Trust(const LossOptions& options, F divergence) {
  return Select(divergence > Splat(options.trust_region), Splat(0), Splat(1));
}
