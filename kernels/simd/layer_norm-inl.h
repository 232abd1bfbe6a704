// The layer norm between a dense layer and its activation, for a chunk of rows. Included inside a
// Highway target's namespace, after dense-inl.h.

// As in LibTorch's layer_norm, which larger networks and exported policies use.
inline constexpr float kLayerNormEpsilon = 1e-5F;

// What a forward pass leaves for the backward one.
struct NormalizedRows {
  explicit NormalizedRows(int64_t units) : numbers(kChunkRows, units), factors(kChunkRows, 1, 1) {}

  void Reserve(int64_t rows) {
    numbers.Reserve(rows);
    factors.Reserve(rows);
  }

  Matrix<float> numbers;  // At first the dense layer's sums.
  Matrix<float> factors;  // One over each row's deviation.
};

class LayerNorm {
 public:
  explicit LayerNorm(int64_t units)
      : units_(units),
        is_unit_(1, units),
        weight_(1, units),
        bias_(1, units),
        d_weight_(1, units),
        d_bias_(1, units) {
    std::fill_n(is_unit_[0], units, 1.0F);
  }

  void SetWeights(const DenseWeights& weights) {
    std::copy_n(weights.norm_weight, units_, weight_[0]);
    std::copy_n(weights.norm_bias, units_, bias_[0]);
  }

  // Normalises `rows` rows of `sums` from `first` on, and writes their activations to `y`.
  template <Activation kKind, typename T>
  void Forward(int64_t rows, NormalizedRows& sums, int64_t first, T* y) const {
    const int64_t stride = weight_.stride();
    const float *is_unit = is_unit_[0], *weight = weight_[0], *bias = bias_[0];
    for (int64_t row = first; row < first + rows; ++row, y += stride) {
      float* x = sums.numbers[row];
      F total = hn::Zero(Floats());
      for (int64_t i = 0; i < stride; i += kLanes) total += LoadNumbers(x + i);
      const F mean = MeanOf(total);
      F squares = hn::Zero(Floats());
      for (int64_t i = 0; i < stride; i += kLanes) {
        const F centred = hn::NegMulAdd(mean, LoadNumbers(is_unit + i), LoadNumbers(x + i));
        squares = hn::MulAdd(centred, centred, squares);
        StoreNumbers(centred, x + i);
      }
      const F factor =
          hn::Set(Floats(), 1) / hn::Sqrt(MeanOf(squares) + hn::Set(Floats(), kLayerNormEpsilon));
      *sums.factors[row] = hn::GetLane(factor);
      for (int64_t i = 0; i < stride; i += kLanes) {
        const F normalized = LoadNumbers(x + i) * factor;
        StoreNumbers(normalized, x + i);
        const F scaled = hn::MulAdd(normalized, LoadNumbers(weight + i), LoadNumbers(bias + i));
        StoreNumbers(Activate<kKind, T>(scaled), y + i);
      }
    }
  }

  void ClearGradients() {
    d_weight_.Clear();
    d_bias_.Clear();
  }

  // Adds to its own gradients, and turns `gradient` from that of its outputs into that of the sums.
  template <typename T>
  void Backward(int64_t rows, const NormalizedRows& kept, int64_t first, T* gradient) {
    const int64_t stride = weight_.stride();
    const float *is_unit = is_unit_[0], *weight = weight_[0];
    float *d_weight = d_weight_[0], *d_bias = d_bias_[0];
    for (int64_t row = first; row < first + rows; ++row, gradient += stride) {
      const float* normalized = kept.numbers[row];
      F total = hn::Zero(Floats());
      F along = hn::Zero(Floats());
      for (int64_t i = 0; i < stride; i += kLanes) {
        const F d_y = LoadNumbers(gradient + i);
        const F product = d_y * LoadNumbers(normalized + i);
        AddTo(d_bias + i, d_y);
        AddTo(d_weight + i, product);
        total = hn::MulAdd(d_y, LoadNumbers(weight + i), total);
        along = hn::MulAdd(product, LoadNumbers(weight + i), along);
      }
      const F mean = MeanOf(total);
      const F mean_along = MeanOf(along);
      const F factor = hn::Set(Floats(), *kept.factors[row]);
      for (int64_t i = 0; i < stride; i += kLanes) {
        F d_x = LoadNumbers(gradient + i) * LoadNumbers(weight + i);
        d_x = hn::NegMulAdd(mean, LoadNumbers(is_unit + i), d_x);
        d_x = hn::NegMulAdd(mean_along, LoadNumbers(normalized + i), d_x);
        StoreNumbers(d_x * factor, gradient + i);
      }
    }
  }

  void AddGradientsTo(const DenseGradients& gradients) const {
    for (int64_t i = 0; i < units_; ++i) {
      gradients.norm_weight[i] += d_weight_[0][i];
      gradients.norm_bias[i] += d_bias_[0][i];
    }
  }

 private:
  HWY_INLINE F MeanOf(F sums) const {
    return hn::SumOfLanes(Floats(), sums) * hn::Set(Floats(), 1 / static_cast<float>(units_));
  }

  int64_t units_;
  // These three are 0 in the columns that fill the last tile.
  Matrix<float> is_unit_;
  Matrix<float> weight_;
  Matrix<float> bias_;
  Matrix<float> d_weight_;
  Matrix<float> d_bias_;
};
