// The surrogate loss of one step. It follows loss-inl.h, and takes the same `Row`.

// What the batch holds of a step.
struct Estimate {
  F behaviour_log_prob;
  F log_rho;
  F target;
  F advantage;
  F value_scale;
  F trust;
};

// The terms of SurrogateSums, and the gradient of the value.
struct SurrogateTerms {
  F policy;
  F baseline;
  F entropy;
  F kl;
  F clipped;
  F d_value;
};

// Stores the gradient of the row's logits.
template <typename Row>
SB_MATH SurrogateTerms SurrogateStep(const SurrogateArgs& args, const Row& row,
                                     const Estimate& step, F value) {
  const LossOptions& options = args.batch.options;
  const PolicyTerms policy = EvaluatePolicy(args.batch, row);
  // A step that is left out counts as unchanged, so the guard does not see it.
  const F log_ratio = step.trust * ((policy.log_prob - step.behaviour_log_prob) - step.log_rho);
  const F ratio = Ratio(log_ratio);
  const F advantage = step.trust * AtMost(Ratio(step.log_rho), options.clip_pg_rho) *
                      (step.advantage - Splat(args.normalization[0])) *
                      Splat(args.normalization[1]);
  const F gain = ratio * advantage;
  const F clipped_gain = AtMost(AtLeast(ratio, 1 - args.clip), 1 + args.clip) * advantage;
  const auto flat = clipped_gain < gain;
  StorePolicyGradient(args.batch, row, policy.first_head, Select(flat, Splat(0), gain), step.trust);
  const F error = step.trust * (value - step.target) / step.value_scale;
  return {step.trust * policy.penalty - Select(flat, clipped_gain, gain),
          Splat(0.5F) * error * error,
          step.trust * policy.negative_entropy,
          ratio - Splat(1) - log_ratio,
          Select(Magnitude(ratio - Splat(1)) > Splat(args.clip), Splat(1), Splat(0)),
          Splat(options.baseline_cost) * error};
}
