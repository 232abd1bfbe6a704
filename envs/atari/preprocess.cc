#include "envs/atari/preprocess.h"

#include <algorithm>
#include <array>

// Vectors of no fixed size cannot be members of an array.
#define HWY_DISABLED_TARGETS (HWY_ALL_SVE | HWY_RVV)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "envs/atari/preprocess.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace springbok::atari::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tables = Preprocessor::Tables;
using Bytes = hn::ScalableTag<uint8_t>;
using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using QuarterBytes = hn::Rebind<uint8_t, Floats>;

int FloatLanes() { return static_cast<int>(hn::Lanes(Floats())); }

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
// Looks even palette indices up, with the instruction that takes 128 entries at once.
HWY_INLINE hn::Vec<Bytes> Grey(const Tables& tables, hn::Vec<Bytes> index) {
  const Bytes d;
  return hn::TwoTablesLookupLanes(hn::LoadU(d, tables.even_grey.data()),
                                  hn::LoadU(d, tables.even_grey.data() + hn::Lanes(d)),
                                  hn::IndicesFromVec(d, hn::ShiftRight<1>(index)));
}
#elif HWY_TARGET != HWY_SCALAR
// Looks even palette indices up, in eight tables of sixteen.
HWY_INLINE hn::Vec<Bytes> Grey(const Tables& tables, hn::Vec<Bytes> index) {
  const Bytes d;
  const auto entry = hn::And(hn::ShiftRight<1>(index), hn::Set(d, 15));
  const auto table = hn::ShiftRight<5>(index);
  auto grey = hn::Zero(d);
  for (size_t i = 0; i < 8; ++i) {
    const auto found = hn::TableLookupBytes(hn::LoadDup128(d, &tables.even_grey[16 * i]), entry);
    grey = hn::IfThenElse(hn::Eq(table, hn::Set(d, i)), found, grey);
  }
  return grey;
}
#endif

void Pool(const Tables& tables, const uint8_t* earlier, const uint8_t* latest, uint8_t* pooled) {
  const size_t size = static_cast<size_t>(tables.screen.height) * tables.screen.width;
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const Bytes d;
  for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) {
    const auto a = hn::LoadU(d, earlier + i);
    const auto b = hn::LoadU(d, latest + i);
    // The console makes odd indices only when a PAL picture loses its colour.
    if (!hn::AllFalse(d, hn::TestBit(hn::Or(a, b), hn::Set(d, 1)))) break;
    auto grey = Grey(tables, b);
    if (!hn::AllTrue(d, hn::Eq(a, b))) grey = hn::Max(grey, Grey(tables, a));
    hn::StoreU(grey, d, pooled + i);
  }
#endif
  for (; i < size; ++i) {
    pooled[i] = std::max(tables.screen.grey[earlier[i]], tables.screen.grey[latest[i]]);
  }
}

// Sums that share each tap. A row of the console's screen is a multiple of so many vectors.
constexpr size_t kVectorsTogether = 5;
constexpr int64_t kRowsTogether = 6;

// The buffers are padded, so the vectors may run past the end of a row.
void ShrinkHeight(const Tables& tables, const uint8_t* pooled, float* out) {
  const size_t lanes = hn::Lanes(Floats());
  const size_t width = tables.screen.width;
  for (const std::vector<Preprocessor::Tap>& taps : tables.row_taps) {
    for (size_t x = 0; x < width; x += kVectorsTogether * lanes) {
      std::array<hn::Vec<Floats>, kVectorsTogether> sums;
      sums.fill(hn::Zero(Floats()));
      for (const Preprocessor::Tap& tap : taps) {
        for (size_t i = 0; i < kVectorsTogether; ++i) {
          const auto bytes = hn::LoadU(QuarterBytes(), pooled + tap.source * width + x + i * lanes);
          sums[i] = hn::MulAdd(hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), bytes)),
                               hn::Set(Floats(), tap.weight), sums[i]);
        }
      }
      for (size_t i = 0; i < kVectorsTogether; ++i)
        hn::StoreU(sums[i], Floats(), out + x + i * lanes);
    }
    out += width;
  }
}

// `rows` is padded to whole groups.
void ShrinkWidth(const Tables& tables, const float* rows, uint8_t* out) {
  const size_t lanes = hn::Lanes(Floats());
  const int64_t width = tables.width, height = tables.height, stride = tables.screen.width;
  for (int64_t y = 0; y < height; y += kRowsTogether) {
    size_t term = 0;
    size_t x = 0;
    for (const int count : tables.term_counts) {
      std::array<hn::Vec<Floats>, kRowsTogether> sums;
      sums.fill(hn::Zero(Floats()));
      for (const size_t end = term + count; term < end; ++term) {
        const float* window = rows + y * stride + tables.windows[term];
        const auto order = hn::SetTableIndices(Floats(), &tables.lanes[term * lanes]);
        const auto weights = hn::LoadU(Floats(), &tables.weights[term * lanes]);
        for (int64_t i = 0; i < kRowsTogether; ++i) {
          const auto picked = hn::TableLookupLanes(hn::LoadU(Floats(), window + i * stride), order);
          sums[i] = hn::MulAdd(picked, weights, sums[i]);
        }
      }
      for (int64_t i = 0; i < kRowsTogether; ++i) {
        if (y + i >= height) break;
        hn::StoreN(hn::DemoteTo(QuarterBytes(), hn::NearestInt(sums[i])), QuarterBytes(),
                   out + (y + i) * width + x, width - x);
      }
      x += lanes;
    }
  }
}

void Preprocess(const Tables& tables, const uint8_t* earlier, const uint8_t* latest, uint8_t* out) {
  // A thread's games share these, so that they stay in the cache.
  thread_local std::vector<uint8_t> pooled;
  thread_local std::vector<float> rows;
  const size_t width = tables.screen.width;
  pooled.resize(tables.screen.height * width + kVectorsTogether * FloatLanes());
  rows.resize((tables.height + kRowsTogether) * width + kVectorsTogether * FloatLanes());
  Pool(tables, earlier, latest, pooled.data());
  ShrinkHeight(tables, pooled.data(), rows.data());
  ShrinkWidth(tables, rows.data(), out);
}

}  // namespace
}  // namespace springbok::atari::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::atari {
namespace {

HWY_EXPORT(FloatLanes);
HWY_EXPORT(Preprocess);

using Taps = std::vector<std::vector<Preprocessor::Tap>>;

// In units of 1 / outputs of an input, output i covers [i * inputs, (i + 1) * inputs).
Taps AreaTaps(int inputs, int outputs) {
  Taps taps(outputs);
  for (int i = 0; i < outputs; ++i) {
    for (int source = i * inputs / outputs; source * outputs < (i + 1) * inputs; ++source) {
      const int overlap = std::min((source + 1) * outputs, (i + 1) * inputs) -
                          std::max(source * outputs, i * inputs);
      taps[i].push_back({source, static_cast<float>(overlap) / inputs});
    }
  }
  return taps;
}

// Packs the taps of one vector of outputs into terms: each takes, for every lane, the next tap if
// it lies in the term's window.
int AddTerms(std::span<const std::vector<Preprocessor::Tap>> outputs, size_t lanes,
             Preprocessor::Tables& tables) {
  std::vector<size_t> next(outputs.size());
  for (int count = 0;; ++count) {
    int window = tables.screen.width;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (next[i] < outputs[i].size()) window = std::min(window, outputs[i][next[i]].source);
    }
    if (window == tables.screen.width) return count;
    tables.windows.push_back(window);
    for (size_t i = 0; i < lanes; ++i) {
      Preprocessor::Tap tap = {window, 0};
      if (i < outputs.size() && next[i] < outputs[i].size() &&
          outputs[i][next[i]].source < window + static_cast<int>(lanes)) {
        tap = outputs[i][next[i]++];
      }
      tables.lanes.push_back(tap.source - window);
      tables.weights.push_back(tap.weight);
    }
  }
}

}  // namespace

Preprocessor::Preprocessor(const ScreenFormat& screen, int height, int width)
    : tables_{.screen = screen, .height = height, .width = width} {
  const size_t lanes = HWY_DYNAMIC_DISPATCH(FloatLanes)();
  for (size_t i = 0; i < tables_.even_grey.size(); ++i) tables_.even_grey[i] = screen.grey[2 * i];
  tables_.row_taps = AreaTaps(screen.height, height);
  const Taps columns = AreaTaps(screen.width, width);
  for (size_t x = 0; x < columns.size(); x += lanes) {
    const auto outputs = std::span(columns).subspan(x, std::min(lanes, columns.size() - x));
    tables_.term_counts.push_back(AddTerms(outputs, lanes, tables_));
  }
}

void Preprocessor::Run(const uint8_t* earlier, const uint8_t* latest, uint8_t* out) const {
  HWY_DYNAMIC_DISPATCH(Preprocess)(tables_, earlier, latest, out);
}

}  // namespace springbok::atari
#endif
