// The update of one weight. See scalar-inl.h for how this folder is used.
//
// An `Element` is one weight (CUDA) or several (SIMD). It offers F Load(const float* array) and
// Store(float* array, F value).

// What a step needs besides its arguments.
struct StepFactors {
  float learning_rate;
  float gradient_scale;
  float mean_correction;    // Adam's 1 / (1 - beta1^t).
  float square_correction;  // Adam's 1 / sqrt(1 - beta2^t).
};

// After BeginStep. A norm that is not finite is not below the limit.
SB_MATH bool TakesStep(const OptimizerArgs& args) {
  return args.progress->grad_norm <= 3.4e38F && (args.halted == nullptr || !*args.halted);
}

// Records the norm, and counts the step unless it must be skipped.
SB_MATH void BeginStep(double sum_of_squares, const OptimizerArgs& args) {
  args.progress->grad_norm = static_cast<float>(sqrt(sum_of_squares));
  if (TakesStep(args)) ++args.progress->steps;
}

SB_MATH StepFactors Factors(const OptimizerArgs& args) {
  const OptimizerOptions& options = args.options;
  const OptimizerProgress& progress = *args.progress;
  const bool clip = options.max_grad_norm > 0 && progress.grad_norm > options.max_grad_norm;
  const auto steps = static_cast<double>(progress.steps);
  return {*args.learning_rate, clip ? options.max_grad_norm / progress.grad_norm : 1,
          static_cast<float>(1 / (1 - pow(static_cast<double>(options.momentum), steps))),
          static_cast<float>(1 / sqrt(1 - pow(static_cast<double>(options.decay), steps)))};
}

// Stores keep * old + addend. The state of an idle weight decays to 0 instead of becoming
// subnormal, which many processors compute a hundred times more slowly.
template <typename Element>
SB_MATH F Accumulate(const Element& element, float* state, float keep, F addend) {
  const F sum = Splat(keep) * element.Load(state) + addend;
  const F flushed = Select(Magnitude(sum) < Splat(1e-35F), Splat(0), sum);
  element.Store(state, flushed);
  return flushed;
}

template <typename Element>
SB_MATH void UpdateWeight(const OptimizerArgs& args, const StepFactors& factors,
                          const Element& element) {
  const OptimizerOptions& options = args.options;
  const F epsilon = Splat(options.epsilon);
  const F rate = Splat(factors.learning_rate);
  const F g = element.Load(args.gradients) * Splat(factors.gradient_scale);
  const F forget = Splat(1 - options.decay);
  F square = Accumulate(element, args.mean_square, options.decay, forget * g * g);
  F step = Splat(0);
  if (options.kind == Optimizer::kAdam) {
    const F mean =
        Accumulate(element, args.mean_gradient, options.momentum, Splat(1 - options.momentum) * g);
    step = rate * Splat(factors.mean_correction) * mean /
           (SquareRoot(square) * Splat(factors.square_correction) + epsilon);
  } else if (options.kind == Optimizer::kRmsPropTorch) {
    step = g / (SquareRoot(square) + epsilon);
    if (options.momentum != 0) step = Accumulate(element, args.velocity, options.momentum, step);
    step = rate * step;
  } else {
    if (options.kind == Optimizer::kRmsPropCentered) {
      const F mean = Accumulate(element, args.mean_gradient, options.decay, forget * g);
      square = AtLeast(square - mean * mean, 0);  // Rounding can make the difference negative.
    }
    step = rate * g / SquareRoot(square + epsilon);
    if (options.momentum != 0) step = Accumulate(element, args.velocity, options.momentum, step);
  }
  element.Store(args.weights, element.Load(args.weights) - step);
}
