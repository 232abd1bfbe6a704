#include "model/products.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/mm.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "model/dnnl_context.h"
#include "model/parallel.h"

namespace springbok {
namespace {

// Below this, waking another thread costs more than it saves.
constexpr double kProductFlopsPerThread = 5e7;

class TorchProducts final : public Products {
 public:
  explicit TorchProducts(Parameters& parameters) : parameters_(parameters) {}

  at::ScalarType operand_type() const override { return at::kFloat; }
  at::Tensor Forward(const at::Tensor& x, const Linear& linear) override {
    return at::linear(x, parameters_.Weight(linear.weight), parameters_.Weight(linear.bias));
  }
  void AddForward(const at::Tensor& x, int weight, const at::Tensor& y) override {
    y.addmm_(x, parameters_.Weight(weight).t());
  }
  at::Tensor InputGradient(const at::Tensor& d_y, int weight) override {
    return d_y.mm(parameters_.Weight(weight));
  }
  void StoreWeightGradient(const at::Tensor& x, const at::Tensor& d_y, int weight) override {
    at::Tensor gradient = parameters_.Gradient(weight);
    at::mm_out(gradient, d_y.t(), x);
  }

 private:
  Parameters& parameters_;
};

class DnnlProducts final : public Products {
 public:
  DnnlProducts(Parameters& parameters, bool bfloat16)
      : parameters_(parameters), bfloat16_(bfloat16) {}

  at::ScalarType operand_type() const override { return bfloat16_ ? at::kBFloat16 : at::kFloat; }
  at::Tensor Forward(const at::Tensor& x, const Linear& linear) override {
    at::Tensor y = at::empty({x.size(0), parameters_.Weight(linear.weight).size(0)});
    Run(Use::kForward, linear, x, parameters_.Weight(linear.weight), y);
    return y;
  }
  void AddForward(const at::Tensor& x, int weight, const at::Tensor& y) override {
    Run(Use::kAddForward, {weight}, x, parameters_.Weight(weight), y);
  }
  at::Tensor InputGradient(const at::Tensor& d_y, int weight) override {
    at::Tensor d_x = at::empty({d_y.size(0), parameters_.Weight(weight).size(1)});
    Run(Use::kInputGradient, {weight}, d_y, parameters_.Weight(weight), d_x);
    return d_x;
  }
  void StoreWeightGradient(const at::Tensor& x, const at::Tensor& d_y, int weight) override {
    Run(Use::kWeightGradient, {weight}, d_y, x, parameters_.Gradient(weight));
  }

 private:
  using Memory = dnnl::memory;
  using Tag = Memory::format_tag;
  using Type = Memory::data_type;
  enum class Use { kForward, kAddForward, kInputGradient, kWeightGradient };

  struct Prepared {
    int threads = 1;
    dnnl::matmul primitive;
    std::unordered_map<int, Memory> arguments;
  };

  // out = a b, where the use says which of them is transposed.
  void Run(Use use, const Linear& linear, const at::Tensor& a, const at::Tensor& b,
           const at::Tensor& out) {
    context_.Refresh(parameters_.version());
    Prepared& product = prepared_[{use, linear.weight, a.size(0)}];
    if (!product.primitive) product = Prepare(use, linear, a, b, out);
    const ThreadLimit limit(product.threads);
    product.arguments[DNNL_ARG_SRC].set_data_handle(a.data_ptr());
    if (use == Use::kWeightGradient)
      product.arguments[DNNL_ARG_WEIGHTS].set_data_handle(b.data_ptr());
    product.arguments[DNNL_ARG_DST].set_data_handle(out.data_ptr());
    context_.Execute(product.primitive, product.arguments);
  }

  Prepared Prepare(Use use, const Linear& linear, const at::Tensor& a, const at::Tensor& b,
                   const at::Tensor& out) {
    const bool of_weights = use == Use::kWeightGradient;
    const int64_t m = out.size(0), k = a.size(of_weights ? 0 : 1), n = out.size(1);
    const Type type = bfloat16_ ? Type::bf16 : Type::f32;
    Prepared product = {static_cast<int>(
        std::clamp<double>(2.0 * m * k * n / kProductFlopsPerThread, 1, AllowedThreads()))};
    const ThreadLimit limit(product.threads);
    dnnl::post_ops after;
    if (use == Use::kAddForward) after.append_sum();
    const Memory::desc bias =
        linear.bias >= 0 ? Memory::desc({1, n}, Type::f32, Tag::ab) : Memory::desc();
    const dnnl::matmul::primitive_desc description(
        CpuEngine(), {{m, k}, type, of_weights ? Tag::ba : Tag::ab},
        {{k, n}, type, of_weights ? Tag::ab : Tag::any}, bias, {{m, n}, Type::f32, Tag::ab},
        Attributes(after));
    product.primitive = dnnl::matmul(description);
    product.arguments = {{DNNL_ARG_SRC, Unbound(description.src_desc())},
                         {DNNL_ARG_WEIGHTS, Unbound(description.weights_desc())},
                         {DNNL_ARG_DST, Unbound(description.dst_desc())},
                         {DNNL_ARG_SCRATCHPAD, Unbound(description.scratchpad_desc())}};
    if (!of_weights) {
      const Memory plain({{k, n}, Type::f32, use == Use::kInputGradient ? Tag::ab : Tag::ba},
                         CpuEngine(), b.data_ptr());
      product.arguments[DNNL_ARG_WEIGHTS] = context_.Packed(plain, description.weights_desc());
    }
    if (linear.bias >= 0) {
      product.arguments[DNNL_ARG_BIAS] =
          Memory(bias, CpuEngine(), parameters_.Weight(linear.bias).data_ptr());
    }
    return product;
  }

  Parameters& parameters_;
  bool bfloat16_;
  DnnlContext context_;
  std::map<std::tuple<Use, int, int64_t>, Prepared> prepared_;  // By use, weight and rows.
};

}  // namespace

std::unique_ptr<Products> MakeTorchProducts(Parameters& parameters) {
  return std::make_unique<TorchProducts>(parameters);
}

std::unique_ptr<Products> MakeDnnlProducts(Parameters& parameters, bool bfloat16) {
  return std::make_unique<DnnlProducts>(parameters, bfloat16);
}

}  // namespace springbok
