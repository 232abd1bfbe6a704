#include "common/spec.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "absl/strings/str_join.h"
#include "common/status.h"
#include "common/step.h"

namespace springbok {
namespace {

constexpr size_t kMaxParts = 64;
constexpr int64_t kMaxElements = int64_t{1} << 24;
constexpr int kMaxStack = 64;

struct KindInfo {
  const char* name;
  size_t rank;
  size_t element_bytes;
};
constexpr std::array<KindInfo, 7> kKinds = {{{"unknown", 0, 0},
                                             {"image", 3, 1},
                                             {"vector", 1, 4},
                                             {"tokens", 1, 4},
                                             {"entities", 2, 4},
                                             {"mask", 1, 1},
                                             {"float image", 3, 4}}};

const KindInfo& Info(ObservationKind kind) {
  const auto index = static_cast<size_t>(kind);
  return kKinds[index < kKinds.size() ? index : 0];
}

bool IsPlainName(const std::string& name) {
  return !name.empty() && name.size() <= 64 &&
         std::ranges::all_of(name, [](char c) { return c > ' ' && c <= '~'; });
}

absl::Status ValidateObservation(const ObservationSpec& observation) {
  const std::string& name = observation.name;
  const KindInfo& info = Info(observation.kind);
  if (info.rank == 0) return BadInput("observation ", name, " is of an unknown kind");
  if (observation.shape.size() != info.rank) {
    return BadInput(info.name, " observation ", name, " must have ", info.rank, " dimensions");
  }
  int64_t elements = 1;
  for (const int size : observation.shape) {
    elements *= size;
    if (size < 1 || elements > kMaxElements) {
      return BadInput("observation ", name, " must have 1 to ", kMaxElements, " elements");
    }
  }
  const bool tokens = observation.kind == ObservationKind::kTokens;
  const bool typed = observation.kind == ObservationKind::kEntities && observation.vocabulary != 0;
  if ((tokens || typed) && (observation.vocabulary < 2 || observation.vocabulary > kMaxElements)) {
    return BadInput("observation ", name, " must have a vocabulary of 2 to ", kMaxElements);
  }
  if (!tokens && !typed && observation.vocabulary != 0) {
    return BadInput(info.name, " observation ", name, " cannot have a vocabulary");
  }
  const int most = tokens || typed || observation.kind == ObservationKind::kMask ? 1 : kMaxStack;
  if (observation.stack < 1 || observation.stack > most) {
    return BadInput("observation ", name, " must have a stack of 1 to ", most);
  }
  return absl::OkStatus();
}

bool FitsItsTable(const Spec& spec, const HeadSpec& head) {
  if (head.table.empty()) return head.grid == 0;
  const int index = spec.Find(head.table);
  if (index < 0 || head.kind != HeadKind::kCategorical) return false;
  const ObservationSpec& table = spec.observations[index];
  if (table.kind != ObservationKind::kEntities) return false;
  if (head.grid == 0) return head.size >= table.shape[0];
  return head.grid > 0 && int64_t{head.grid} * head.grid == head.size && table.shape[1] >= 3;
}

bool HasValidBounds(const HeadSpec& head) {
  if (head.bounds.empty()) return true;
  if (head.kind != HeadKind::kGaussian || std::ssize(head.bounds) != int64_t{2} * head.size)
    return false;
  for (size_t i = 0; i < head.bounds.size(); i += 2) {
    const float least = head.bounds[i], most = head.bounds[i + 1];
    if (!std::isfinite(least) || !std::isfinite(most) || least > most) return false;
  }
  return true;
}

absl::Status ValidateHead(const Spec& spec, const HeadSpec& head) {
  if (head.kind != HeadKind::kCategorical && head.kind != HeadKind::kGaussian) {
    return BadInput("action head ", head.name, " is of an unknown kind");
  }
  if (head.size < 1 || head.size > kMaxElements) {
    return BadInput("action head ", head.name, " must have a size of 1 to ", kMaxElements);
  }
  if (!head.mask.empty()) {
    const int mask = spec.Find(head.mask);
    if (mask < 0 || head.kind != HeadKind::kCategorical ||
        spec.observations[mask].kind != ObservationKind::kMask ||
        spec.observations[mask].shape[0] != head.size) {
      return BadInput("action head ", head.name, " needs a mask observation ", head.mask,
                      " with one entry for each of its ", head.size, " choices");
    }
  }
  if (!HasValidBounds(head))
    return BadInput("action head ", head.name, " must have a least and a most for each value");
  if (!FitsItsTable(spec, head)) {
    return BadInput("action head ", head.name, " does not fit the entities that it points at");
  }
  const HeadSpec& first = spec.heads[0];
  for (const int choice : head.used_with) {
    if (&head == &first || first.kind != HeadKind::kCategorical || choice < 0 ||
        choice >= first.size) {
      return BadInput("action head ", head.name, " cannot depend on choice ", choice,
                      " of the first head");
    }
  }
  return absl::OkStatus();
}

template <typename T, typename Test>
bool All(std::span<const std::byte> bytes, const Test& test) {
  return std::ranges::all_of(
      std::span(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)), test);
}

int TotalSize(const Spec& spec, HeadKind kind) {
  int total = 0;
  for (const HeadSpec& head : spec.heads) total += head.kind == kind ? head.size : 0;
  return total;
}

}  // namespace

int64_t ObservationSpec::elements() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

size_t ObservationSpec::frame_bytes() const { return elements() * Info(kind).element_bytes; }

bool ObservationSpec::holds_floats() const {
  return kind == ObservationKind::kVector || kind == ObservationKind::kEntities ||
         kind == ObservationKind::kFloatImage;
}

bool ObservationSpec::is_image() const {
  return kind == ObservationKind::kImage || kind == ObservationKind::kFloatImage;
}

bool ObservationSpec::Allows(std::span<const std::byte> frames) const {
  if (kind == ObservationKind::kEntities && vocabulary > 0) {
    const std::span values(reinterpret_cast<const float*>(frames.data()), frames.size() / 4);
    for (size_t i = 0; i < values.size(); i += shape[1]) {
      if (values[i] < 0 || values[i] >= vocabulary || values[i] != std::floor(values[i]))
        return false;
    }
  }
  if (holds_floats()) return All<float>(frames, [](float x) { return std::isfinite(x); });
  return kind != ObservationKind::kTokens ||
         All<int32_t>(frames, [&](int32_t id) { return id >= 0 && id < vocabulary; });
}

bool HeadSpec::UsedWith(int first_choice) const {
  return used_with.empty() || std::ranges::find(used_with, first_choice) != used_with.end();
}

int Spec::action_values() const { return TotalSize(*this, HeadKind::kGaussian); }

std::vector<float> Spec::action_bounds() const {
  std::vector<float> all;
  for (const HeadSpec& head : heads) {
    if (head.kind != HeadKind::kGaussian) continue;
    all.insert(all.end(), head.bounds.begin(), head.bounds.end());
    for (int i = 0; head.bounds.empty() && i < head.size; ++i) all.insert(all.end(), {-1, 1});
  }
  return all;
}

int Spec::logits() const { return TotalSize(*this, HeadKind::kCategorical); }

bool Spec::Allows(std::span<const int32_t> choices) const {
  return std::ranges::equal(heads, choices, [&](const HeadSpec& head, int32_t choice) {
    const bool used = head.kind == HeadKind::kCategorical && head.UsedWith(choices[0]);
    return used ? choice >= 0 && choice < head.size : choice == kUnused;
  });
}

int Spec::Find(const std::string& name) const {
  const auto found = std::ranges::find(observations, name, &ObservationSpec::name);
  return found == observations.end() ? -1 : static_cast<int>(found - observations.begin());
}

absl::Status Validate(const Spec& spec) {
  if (spec.observations.empty() || spec.heads.empty() || spec.observations.size() > kMaxParts ||
      spec.heads.size() > kMaxParts) {
    return BadInput("an environment must have 1 to ", kMaxParts, " observations and action heads");
  }
  for (int i = 0; const ObservationSpec& observation : spec.observations) {
    if (!IsPlainName(observation.name) || spec.Find(observation.name) != i++) {
      return BadInput("each observation needs its own name of 1 to 64 ASCII characters");
    }
    SB_RETURN_IF_ERROR(ValidateObservation(observation));
  }
  for (const HeadSpec& head : spec.heads) {
    if (!IsPlainName(head.name)) {
      return BadInput("each action head needs a name of 1 to 64 ASCII characters");
    }
    SB_RETURN_IF_ERROR(ValidateHead(spec, head));
  }
  return absl::OkStatus();
}

std::string Describe(const Spec& spec) {
  std::vector<std::string> parts;
  for (const ObservationSpec& o : spec.observations) {
    parts.push_back(
        absl::StrCat(o.name, ": ", Info(o.kind).name, " ", absl::StrJoin(o.shape, "x")));
    if (o.stack > 1) absl::StrAppend(&parts.back(), " stacked ", o.stack);
    if (o.vocabulary > 0) absl::StrAppend(&parts.back(), " below ", o.vocabulary);
  }
  for (const HeadSpec& head : spec.heads) {
    parts.push_back(absl::StrCat(head.name, ": ", head.size,
                                 head.kind == HeadKind::kCategorical ? " choices" : " values"));
    if (!head.bounds.empty())
      absl::StrAppend(&parts.back(), " with bounds ", absl::StrJoin(head.bounds, ","));
    if (!head.mask.empty()) absl::StrAppend(&parts.back(), " masked by ", head.mask);
    if (!head.table.empty()) {
      absl::StrAppend(&parts.back(), head.grid > 0 ? " on the grid of " : " among ", head.table);
    }
    if (!head.used_with.empty()) {
      absl::StrAppend(&parts.back(), " used with ", absl::StrJoin(head.used_with, ","));
    }
  }
  return absl::StrJoin(parts, "; ");
}

}  // namespace springbok
