// One dense layer's three products, for a chunk of rows. T is float, or uint16_t for the bits of a
// bfloat16. Included inside a Highway target's namespace, after tile-inl.h.

// A tile is so many rows by so many vectors: as many sums as leave registers for the operands.
inline constexpr int kTileRows = kLanes == 16 ? 4 : 6;
inline constexpr int kTileVectors = kLanes == 16 ? 4 : 2;
inline constexpr int64_t kTileColumns = kTileVectors * kLanes;
inline constexpr int64_t kChunkRows = 96;
static_assert(kChunkRows % kTileRows == 0 && kTileRows % 2 == 0);

template <typename T>
inline constexpr int64_t kPerWord = 4 / sizeof(T);

constexpr int64_t RoundUp(int64_t size, int64_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

HWY_INLINE F LoadNumbers(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE F LoadNumbers(const uint16_t* from) {
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(LoadLowHalves(from)));
}
HWY_INLINE void StoreNumbers(F x, float* to) { hn::StoreU(x, Floats(), to); }
HWY_INLINE void StoreNumbers(F x, uint16_t* to) { StoreRounded(x, to); }

// Rows of zeros at first, each with room for whole tiles.
template <typename T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(int64_t rows, int64_t columns, int64_t multiple = kTileColumns)
      : stride_(RoundUp(columns, multiple)) {
    Reserve(rows);
  }

  void Reserve(int64_t rows) {
    const size_t size = RoundUp(rows, kTileRows) * stride_ + kTileRows;
    if (numbers_.size() < size) numbers_.resize(size);
  }
  void Clear() { std::ranges::fill(numbers_, T{0}); }
  int64_t stride() const { return stride_; }
  T* operator[](int64_t row) { return numbers_.data() + row * stride_; }
  const T* operator[](int64_t row) const { return numbers_.data() + row * stride_; }

 private:
  int64_t stride_ = 0;
  hwy::AlignedVector<T> numbers_;
};

// A product of `rows` by `columns` sums, each of `steps` words. All distances are in words.
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t steps;
  const void* a;
  int64_t a_row;
  int64_t a_step;
  const void* b;
  int64_t b_tile;  // From one tile's columns to the next's.
  int64_t b_step;
};

// Calls finish(row, column, sums) for each vector of every tile that the product touches.
template <typename T, typename Finish>
HWY_INLINE void Multiply(const Product product, const Finish& finish) {
  const Walk walk = {1, product.steps, 0, 2 * product.a_step, product.b_step};
  const auto* b = static_cast<const uint32_t*>(product.b);
  for (int64_t column = 0; column < product.columns; column += kTileColumns, b += product.b_tile) {
    for (int64_t row = 0; row < product.rows; row += kTileRows) {
      std::array<const uint16_t*, kTileRows> a;
      for (int m = 0; m < kTileRows; ++m)
        a[m] = static_cast<const uint16_t*>(product.a) + 2 * (row + m) * product.a_row;
      MultiplyTile<kTileRows, kTileVectors, kPerWord<T> == 2>(
          a, b, walk, [&](int m, int n, F x) HWY_ATTR { finish(row + m, column + n * kLanes, x); });
    }
  }
}

// Adds a' b to `sums`, whose rows are the `columns` of a. Both have `steps` rows of words.
template <typename T, typename Word>
void AddOuterProducts(const Word* a, int64_t a_stride, int64_t columns, const Word* b,
                      int64_t b_stride, int64_t steps, Matrix<float>& sums) {
  float* first = sums[0];
  const int64_t stride = sums.stride();
  Multiply<T>({columns, stride, steps, a, 1, a_stride, b, kTileColumns, b_stride},
              [=](int64_t row, int64_t column, F x)
                  HWY_ATTR { AddTo(first + row * stride + column, x); });
}

// Lambert's continued fraction up to its seventh term. It reaches 1 at the limit, and is within
// 1e-4 everywhere: a fortieth of bfloat16's spacing there.
HWY_INLINE F CoarseTanh(F x) {
  const auto number = [](float value) HWY_ATTR { return hn::Set(Floats(), value); };
  const F limit = number(4.97F);
  x = hn::IfThenElse(hn::Abs(x) > limit, hn::CopySignToAbs(limit, x), x);
  const F square = x * x;
  F above = hn::MulAdd(square + number(378), square, number(17325));
  F below = hn::MulAdd(hn::MulAdd(square, number(28), number(3150)), square, number(62370));
  above = hn::MulAdd(above, square, number(135135));
  below = hn::MulAdd(below, square, number(135135));
  return x * above / below;
}

// Each keeps a NaN.
template <Activation kKind, typename T>
HWY_INLINE F Activate(F x) {
  const auto negative = x < hn::Zero(Floats());
  if (kKind == Activation::kRelu) return hn::IfThenZeroElse(negative, x);
  if (kKind == Activation::kTanh && kPerWord<T> == 2) return CoarseTanh(x);
  if (kKind == Activation::kTanh) return hn::IfThenElse(hn::IsNaN(x), x, hn::CallTanh(Floats(), x));
  return hn::IfThenElse(negative, hn::CallExpm1(Floats(), x), x);
}

// The gradient before an activation, from its output and the gradient after it.
template <Activation kKind>
HWY_INLINE F BeforeActivation(F y, F d_y) {
  const auto positive = y > hn::Zero(Floats());
  if (kKind == Activation::kRelu) return hn::IfThenElseZero(positive, d_y);
  if (kKind == Activation::kTanh) return d_y * hn::NegMulAdd(y, y, hn::Set(Floats(), 1));
  return hn::IfThenElse(positive, d_y, hn::MulAdd(d_y, y, d_y));
}

// `product` is the gradient of the activations `y`. Stores the gradient before them in `d_sums`,
// which has the same stride. Meanwhile it brings `next`, which is as large as `y`, into the cache.
template <typename Operand, Activation kKind, typename T>
HWY_NOINLINE void PassGradientBack(const Product& product, const T* y, Matrix<T>& d_sums,
                                   const T* next) {
  T* out = d_sums[0];
  const int64_t stride = d_sums.stride();
  Multiply<Operand>(product, [=](int64_t row, int64_t column, F d_y) HWY_ATTR {
    const int64_t at = row * stride + column;
    hwy::Prefetch(next + at);
    StoreNumbers(BeforeActivation<kKind>(LoadNumbers(y + at), d_y), out + at);
  });
}

// The right-hand side of a product, in the order in which tiles read it.
template <typename T>
class PackedWeights {
 public:
  PackedWeights(int64_t depth, int64_t columns)
      : depth_(depth), columns_(columns), steps_(RoundUp(depth, kPerWord<T>) / kPerWord<T>) {}

  // Element k of column j is weights[k * k_stride + j * j_stride].
  void Pack(const T* weights, int64_t k_stride, int64_t j_stride) {
    constexpr int64_t kStep = kTileColumns * kPerWord<T>;
    packed_.resize(RoundUp(columns_, kTileColumns) * steps_ * kPerWord<T>);
    for (int64_t first = 0; first < columns_; first += kTileColumns) {
      const int64_t count = std::min(kTileColumns, columns_ - first);
      T* tile = &packed_[first * steps_ * kPerWord<T>];
      for (int64_t k = 0; k < depth_; ++k) {
        T* to = tile + k / kPerWord<T> * kStep + k % kPerWord<T>;
        const T* from = weights + k * k_stride + first * j_stride;
        for (int64_t j = 0; j < count; ++j) to[j * kPerWord<T>] = from[j * j_stride];
      }
    }
  }

  Product Times(const T* a, int64_t rows, int64_t stride) const {
    return {rows,
            columns_,
            steps_,
            a,
            stride / kPerWord<T>,
            1,
            packed_.data(),
            steps_ * kTileColumns,
            kTileColumns};
  }

 private:
  int64_t depth_;
  int64_t columns_;
  int64_t steps_;
  hwy::AlignedVector<T> packed_;
};

template <typename T>
class DenseLayer {
 public:
  DenseLayer(int64_t inputs, int64_t outputs)
      : inputs_(inputs),
        outputs_(outputs),
        forward_(inputs, outputs),
        backward_(outputs, inputs),
        bias_(1, outputs) {}

  void SetWeights(const DenseWeights& weights) {
    const auto* first = static_cast<const T*>(weights.weights);
    plain_.assign(first, first + inputs_ * outputs_);
    forward_.Pack(first, 1, inputs_);
    std::copy_n(weights.bias, outputs_, bias_[0]);
    backward_is_packed_ = false;
  }

  template <Activation kKind>
  void Forward(int64_t rows, const T* x, int64_t x_stride, T* y) const {
    StoreSums(rows, x, x_stride, y, [](F sums) HWY_ATTR { return Activate<kKind, T>(sums); });
  }

  // With no activation and no rounding.
  void Sum(int64_t rows, const T* x, int64_t x_stride, float* y) const {
    StoreSums(rows, x, x_stride, y, [](F sums) HWY_ATTR { return sums; });
  }

  // The gradient of the inputs.
  Product Backward(int64_t rows, const Matrix<T>& d_y) {
    if (!std::exchange(backward_is_packed_, true)) backward_.Pack(plain_.data(), inputs_, 1);
    return backward_.Times(d_y[0], rows, d_y.stride());
  }

  void ClearGradients() {
    if (d_bias_.stride() == 0) {
      d_weights_ = {inputs_, outputs_};
      d_bias_ = {1, outputs_};
      // The extra vector keeps the rows out of one another's cache sets.
      paired_x_ = {kChunkRows / 2, inputs_ + kLanes, kLanes};
      paired_d_y_ = {kChunkRows / 2, d_bias_.stride() + kLanes, kLanes};
    }
    d_weights_.Clear();
    d_bias_.Clear();
  }

  // `rows` must be even.
  void AddGradients(int64_t rows, const T* x, int64_t x_stride, const Matrix<T>& d_y) {
    if constexpr (kPerWord<T> == 1) {
      AddOuterProducts<T>(x, x_stride, inputs_, d_y[0], d_y.stride(), rows, d_weights_);
      SumColumns(d_y, rows, [](const float* at, F sum) HWY_ATTR { return sum + LoadNumbers(at); });
    } else {
      PairRows(x, x_stride, rows, inputs_, paired_x_);
      PairRows(d_y[0], d_y.stride(), rows, d_y.stride(), paired_d_y_);
      AddOuterProducts<T>(paired_x_[0], paired_x_.stride(), inputs_, paired_d_y_[0],
                          paired_d_y_.stride(), rows / 2, d_weights_);
      SumColumns(paired_d_y_, rows / 2, [](const uint32_t* at, F sum) HWY_ATTR {
        return AddPairProducts(hn::LoadU(Words(), at), hn::Set(Words(), kPairOfOnes), sum);
      });
    }
  }

  void AddGradientsTo(const DenseGradients& gradients) const {
    for (int64_t j = 0; j < outputs_; ++j) gradients.bias[j] += d_bias_[0][j];
    for (int64_t first = 0; first < inputs_; first += kLanes) {
      const int64_t end = std::min(first + kLanes, inputs_);
      for (int64_t j = 0; j < outputs_; ++j) {
        for (int64_t k = first; k < end; ++k)
          gradients.weights[j * inputs_ + k] += d_weights_[k][j];
      }
    }
  }

 private:
  template <typename Out, typename Finish>
  HWY_INLINE void StoreSums(int64_t rows, const T* x, int64_t x_stride, Out* y,
                            const Finish finish) const {
    const float* bias = bias_[0];
    const int64_t stride = bias_.stride();
    Multiply<T>(
        forward_.Times(x, rows, x_stride), [=](int64_t row, int64_t column, F sums) HWY_ATTR {
          StoreNumbers(finish(sums + LoadNumbers(bias + column)), y + row * stride + column);
        });
  }

  // The weights' gradient sums over rows, so each word must hold the numbers of two rows.
  static void PairRows(const uint16_t* from, int64_t stride, int64_t rows, int64_t columns,
                       Matrix<uint32_t>& paired) {
    for (int64_t row = 0; row < rows; row += 2, from += 2 * stride) {
      uint32_t* to = paired[row / 2];
      for (int64_t i = 0; i < columns; i += kLanes)
        hn::StoreU(Pair(from + i, from + stride + i), Words(), to + i);
    }
  }

  template <typename Word, typename Add>
  void SumColumns(const Matrix<Word>& d_y, int64_t rows, const Add& add) {
    for (int64_t column = 0; column < outputs_; column += kTileColumns) {
      std::array<F, kTileVectors> sums;
      sums.fill(hn::Zero(Floats()));
      for (int64_t row = 0; row < rows; ++row) {
        for (int n = 0; n < kTileVectors; ++n)
          sums[n] = add(d_y[row] + column + n * kLanes, sums[n]);
      }
      for (int n = 0; n < kTileVectors; ++n) AddTo(d_bias_[0] + column + n * kLanes, sums[n]);
    }
  }

  int64_t inputs_;
  int64_t outputs_;
  std::vector<T> plain_;
  PackedWeights<T> forward_;
  PackedWeights<T> backward_;
  bool backward_is_packed_ = false;
  Matrix<float> bias_;
  // These four are made at the first backward pass.
  Matrix<float> d_weights_;  // [inputs][outputs]
  Matrix<float> d_bias_;
  Matrix<uint32_t> paired_x_;
  Matrix<uint32_t> paired_d_y_;
};
