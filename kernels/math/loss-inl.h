// The loss of one step. See scalar-inl.h for how this folder is used.
//
// A `Row` is one step of one unroll (CUDA) or of several (SIMD). It offers F Logit(int index),
// F Choice(int head), F ActionValue(int index) and StoreGradient(int index, F value).

SB_MATH F ClipReward(RewardClipping clipping, F reward) {
  if (clipping == RewardClipping::kAbsOne) return Within(reward, 1);
  if (clipping == RewardClipping::kNone) return reward;
  const F squashed = Splat(5) * HyperbolicTangent(reward / Splat(5));
  return Select(reward < Splat(0), Splat(0.3F) * squashed, squashed);
}

// One head's distribution, kept relative to its largest logit so that large logits lose nothing.
struct Softmax {
  F largest;
  F log_sum;
  F negative_entropy;
  F chosen_log_prob;
};

template <typename Row>
SB_MATH F ShiftedLogit(const Row& row, int index, F largest) {
  return AtLeast(row.Logit(index), kMaskedLogit) - largest;
}

template <typename Row>
SB_MATH Softmax HeadSoftmax(const Row& row, int first, int size, F choice) {
  F largest = Splat(kMaskedLogit);
  for (int i = 0; i < size; ++i) {
    const F logit = row.Logit(first + i);
    largest = Select(logit > largest, logit, largest);
  }
  F sum = Splat(0);
  F weighted = Splat(0);
  F chosen = Splat(0);
  for (int i = 0; i < size; ++i) {
    const F shifted = ShiftedLogit(row, first + i, largest);
    const F weight = Exponential(shifted);
    sum = sum + weight;
    weighted = weighted + weight * shifted;
    chosen = Select(choice == Splat(i), shifted, chosen);
  }
  const F log_sum = Logarithm(sum);
  return {largest, log_sum, weighted / sum - log_sum, chosen - log_sum};
}

template <typename Row>
SB_MATH F IsAllowed(const Row& row, int index) {
  return Select(row.Logit(index) > Splat(kMaskedLogit), Splat(1), Splat(0));
}

// The uniform distribution over the choices of a head that its mask allows.
struct Uniform {
  F prob;
  F divergence;  // KL(uniform, policy)
};

template <typename Row>
SB_MATH Uniform HeadUniform(const Row& row, int first, int size, const Softmax& softmax) {
  F count = Splat(0);
  F sum = Splat(0);
  for (int i = first; i < first + size; ++i) {
    const F allowed = IsAllowed(row, i);
    count = count + allowed;
    sum = sum + allowed * ShiftedLogit(row, i, softmax.largest);
  }
  count = AtLeast(count, 1);
  return {Splat(1) / count, softmax.log_sum - sum / count - Logarithm(count)};
}

struct Gaussian {
  Deviation deviation;
  F z;       // How many deviations the action lies above the mean.
  F excess;  // How far the mean is beyond its bounds.
};

template <typename Row>
SB_MATH Gaussian GaussianOf(const LossArgs& args, const Row& row, int index) {
  const Deviation deviation =
      DeviationOf(row.Logit(args.width - args.gaussians + index), args.log_deviation_below);
  const F mean = row.Logit(args.width - 2 * args.gaussians + index);
  const float least = args.action_bounds == nullptr ? -1 : args.action_bounds[int64_t{2} * index];
  const float most = args.action_bounds == nullptr ? 1 : args.action_bounds[int64_t{2} * index + 1];
  return {deviation, (row.ActionValue(index) - mean) * deviation.inverse,
          mean - AtMost(AtLeast(mean, least), most)};
}

struct PolicyTerms {
  F log_prob;
  F negative_entropy;
  F penalty;           // The log barrier and the means beyond their bounds, with their costs.
  Softmax first_head;  // Kept for the gradient: most tasks have no other.
};

template <typename Row>
SB_MATH PolicyTerms EvaluatePolicy(const LossArgs& args, const Row& row) {
  PolicyTerms terms = {Splat(0), Splat(0), Splat(0), {}};
  for (int head = 0, first = 0; head < args.heads; first += args.head_sizes[head++]) {
    const F choice = row.Choice(head);
    const Softmax softmax = HeadSoftmax(row, first, args.head_sizes[head], choice);
    if (head == 0) terms.first_head = softmax;
    const auto unused = choice < Splat(0);
    terms.log_prob = terms.log_prob + Select(unused, Splat(0), softmax.chosen_log_prob);
    terms.negative_entropy =
        terms.negative_entropy + Select(unused, Splat(0), softmax.negative_entropy);
    if (args.options.barrier_cost > 0) {
      const F divergence = HeadUniform(row, first, args.head_sizes[head], softmax).divergence;
      terms.penalty =
          terms.penalty + Select(unused, Splat(0), Splat(args.options.barrier_cost) * divergence);
    }
  }
  for (int i = 0; i < args.gaussians; ++i) {
    const Gaussian value = GaussianOf(args, row, i);
    const F log_peak = LogPeak(value.deviation.log);
    terms.log_prob = terms.log_prob + log_peak - Splat(0.5F) * value.z * value.z;
    terms.negative_entropy = terms.negative_entropy + log_peak - Splat(0.5F);
    terms.penalty =
        terms.penalty + Splat(0.5F * args.options.bound_cost) * value.excess * value.excess;
  }
  return terms;
}

template <typename Row>
SB_MATH void StorePolicyGradient(const LossArgs& args, const Row& row, const Softmax& first_head,
                                 F advantage, F trust) {
  const F entropy_cost =
      Splat(args.options.entropy_cost * (args.entropy_scale == nullptr ? 1 : *args.entropy_scale));
  for (int head = 0, first = 0; head < args.heads; first += args.head_sizes[head++]) {
    const int size = args.head_sizes[head];
    const F choice = row.Choice(head);
    const Softmax softmax = head == 0 ? first_head : HeadSoftmax(row, first, size, choice);
    const bool has_barrier = args.options.barrier_cost > 0;
    const F uniform_prob = has_barrier ? HeadUniform(row, first, size, softmax).prob : Splat(0);
    for (int i = 0; i < size; ++i) {
      const F log_prob = ShiftedLogit(row, first + i, softmax.largest) - softmax.log_sum;
      const F prob = Exponential(log_prob);
      const F policy = advantage * (prob - Select(choice == Splat(i), Splat(1), Splat(0)));
      const F entropy = prob * (log_prob - softmax.negative_entropy);
      F gradient = policy + entropy_cost * entropy;
      if (has_barrier) {
        gradient = gradient + Splat(args.options.barrier_cost) *
                                  (prob - IsAllowed(row, first + i) * uniform_prob);
      }
      row.StoreGradient(first + i, Select(choice < Splat(0), Splat(0), trust * gradient));
    }
  }
  for (int i = 0; i < args.gaussians; ++i) {
    const Gaussian value = GaussianOf(args, row, i);
    const F spread = advantage * (Splat(1) - value.z * value.z) - entropy_cost;
    row.StoreGradient(args.width - 2 * args.gaussians + i,
                      trust * (Splat(args.options.bound_cost) * value.excess -
                               advantage * value.z * value.deviation.inverse));
    row.StoreGradient(args.width - args.gaussians + i, trust * (spread * value.deviation.slope));
  }
}

struct Transition {
  F log_rho;
  F reward;   // Clipped.
  F outcome;  // An Outcome's number.
  F value;
  F next_value;
  F final_value;
  F trust;  // 1, or 0 for a step that is left out.
};

struct Corrected {
  F correction;  // v_t - V(x_t)
  F advantage;
};

// The cap keeps float32 from overflowing.
SB_MATH F Ratio(F log_ratio) { return Exponential(AtMost(log_ratio, 80)); }

// One step of the backward V-trace recursion. Nothing of the next episode crosses an episode's end.
SB_MATH Corrected VTraceStep(const LossArgs& args, const Transition& step, F next_correction) {
  const LossOptions& options = args.options;
  const auto running = step.outcome == Splat(static_cast<int>(Outcome::kRunning));
  const auto truncated = step.outcome == Splat(static_cast<int>(Outcome::kTruncated));
  const F bootstrap =
      Select(running, step.next_value, Select(truncated, step.final_value, Splat(0)));
  const F discount = Splat(options.discounting);
  const F td_error = step.reward + discount * bootstrap - step.value;
  const F later = discount * Select(running, next_correction, Splat(0));
  const F rho = Ratio(step.log_rho);
  const F trace = Splat(options.lambda) * AtMost(rho, options.clip_c);
  const F advantage = args.pass == LossPass::kGradients
                          ? AtMost(rho, options.clip_pg_rho) * (td_error + later)
                          : td_error + Splat(options.lambda) * later;
  return {step.trust * (AtMost(rho, options.clip_rho) * td_error + trace * later),
          step.trust * advantage};
}

SB_MATH Corrected InUnitsOf(F scale, const Corrected& step) {
  return {step.correction / scale, step.advantage / scale};
}

struct StepLosses {
  F policy;
  F baseline;
  F entropy;
};

// Adds a step's losses to `sums`, and returns the gradient of its value.
SB_MATH F AddLosses(const LossOptions& options, const PolicyTerms& policy, const Corrected& step,
                    F trust, StepLosses& sums) {
  sums.policy = sums.policy - policy.log_prob * step.advantage + trust * policy.penalty;
  sums.baseline = sums.baseline + Splat(0.5F) * step.correction * step.correction;
  sums.entropy = sums.entropy + trust * policy.negative_entropy;
  return Splat(-options.baseline_cost) * step.correction;
}
