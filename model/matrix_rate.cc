#include <oneapi/dnnl/dnnl.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "common/clock.h"
#include "model/compute.h"
#include "model/dnnl_context.h"
#include "model/parallel.h"

namespace springbok {
namespace {

using dnnl::memory;

memory Filled(const memory::desc& layout, const dnnl::engine& engine) {
  memory buffer(layout, engine);
  std::memset(buffer.get_data_handle(), 0x3C, layout.get_size());  // About 0.01 in either type.
  return buffer;
}

// Operations a second: the median over many products, with the right-hand matrix packed beforehand.
double RateOf(int64_t m, int64_t k, int64_t n, memory::data_type type, double seconds) {
  const dnnl::engine& engine = CpuEngine();
  dnnl::stream stream(engine);
  const dnnl::matmul::primitive_desc product(engine, {{m, k}, type, memory::format_tag::ab},
                                             {{k, n}, type, memory::format_tag::any},
                                             {{m, n}, type, memory::format_tag::ab});
  const dnnl::matmul primitive(product);
  const std::unordered_map<int, memory> arguments = {
      {DNNL_ARG_SRC, Filled(product.src_desc(), engine)},
      {DNNL_ARG_WEIGHTS, Filled(product.weights_desc(), engine)},
      {DNNL_ARG_DST, Filled(product.dst_desc(), engine)}};
  std::vector<double> times;
  for (const double end = Now() + seconds; times.empty() || Now() < end;) {
    const double start = Now();
    primitive.execute(stream, arguments);
    stream.wait();
    times.push_back(Now() - start);
  }
  std::ranges::sort(times);
  return 2.0 * m * k * n / times[times.size() / 2];
}

}  // namespace

double MeasureMatrixRate(bool bfloat16, double seconds) {
  constexpr std::array<std::array<int64_t, 3>, 3> kShapes = {
      {{192, 512, 256}, {384, 512, 512}, {1024, 1024, 1024}}};
  const auto type = bfloat16 ? memory::data_type::bf16 : memory::data_type::f32;
  const ThreadLimit one(1);
  double best = 0;
  for (const auto& [m, k, n] : kShapes) {
    best = std::max(best, RateOf(m, k, n, type, seconds / kShapes.size()));
  }
  return best;
}

}  // namespace springbok
