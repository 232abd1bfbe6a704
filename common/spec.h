// What an environment shows and what it accepts. Actors, learner and model know nothing else of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace springbok {

enum class ObservationKind {
  kImage = 1,       // uint8 [height, width, channels]
  kVector = 2,      // float32 [size]
  kTokens = 3,      // int32 [length]; the first 0 ends them
  kEntities = 4,    // float32 [rows, features]; feature 0 is a type, or 0 in an empty row
  kMask = 5,        // uint8 [choices]; non-zero allows the choice
  kFloatImage = 6,  // float32 [height, width, channels]
};

struct ObservationSpec {
  std::string name;
  ObservationKind kind = ObservationKind::kVector;
  std::vector<int> shape;  // The shape of one frame, which the environment writes in one step.
  int stack = 1;           // The policy sees this many of the latest frames.
  int vocabulary = 0;      // Tokens, or the types of entities, are below this.

  int64_t elements() const;
  size_t frame_bytes() const;
  bool holds_floats() const;
  bool is_image() const;
  // Whether all numbers are finite, and all tokens and types in the vocabulary.
  bool Allows(std::span<const std::byte> frames) const;
  bool operator==(const ObservationSpec&) const = default;
};

enum class HeadKind { kCategorical = 1, kGaussian = 2 };

struct HeadSpec {
  std::string name;
  HeadKind kind = HeadKind::kCategorical;
  int size = 0;      // Choices, or a Gaussian's dimensions.
  std::string mask;  // The kMask observation that limits the choices, if any.
  // The choices of the first head with which this head is used. Empty: always.
  std::vector<int> used_with;
  // The kEntities observation that this head points at, if any. Without a `grid`, the head's first
  // choices are that table's rows. With one, choice y * grid + x is a cell of the square from -1
  // to 1, in which features 1 and 2 are each entity's x and y.
  std::string table;
  int grid = 0;
  // For a Gaussian, each dimension's least and most value that the environment does not clip. Empty
  // if all are -1 and 1.
  std::vector<float> bounds;

  bool UsedWith(int first_choice) const;
  bool operator==(const HeadSpec&) const = default;
};

struct Spec {
  std::vector<ObservationSpec> observations;
  std::vector<HeadSpec> heads;

  // An action is one choice for each head (kUnused for a Gaussian) and this many real values.
  int action_values() const;
  // The least and the most of each of those values.
  std::vector<float> action_bounds() const;
  // The choices of all categorical heads together.
  int logits() const;
  // What a policy gives: those logits, each value's mean, and then each value's deviation.
  int policy_width() const { return logits() + 2 * action_values(); }
  // Whether each used categorical head has a choice in its range, and each other head kUnused.
  bool Allows(std::span<const int32_t> choices) const;
  // The index of the observation called `name`, or -1.
  int Find(const std::string& name) const;
  bool operator==(const Spec&) const = default;
};

// Checks sizes and references. Every spec from a peer, a file or a plug-in passes through here.
absl::Status Validate(const Spec& spec);

// For example "pixels: image 84x84x1 stacked 4; action: 6 choices".
std::string Describe(const Spec& spec);

}  // namespace springbok
