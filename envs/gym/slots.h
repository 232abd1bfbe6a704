#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "common/files.h"
#include "common/spec.h"

namespace springbok::gym {

// The memory that an actor shares with its Python, which makes it larger as games are added. Each
// game, or each of its seats, has a slot, laid out as python/springbok/slots.py describes.
class Slots {
 public:
  // What a slot begins with.
  struct Result {
    float reward;
    int32_t outcome;  // An Outcome, or kRestarted. For a seat, a SeatState.
  };
  static constexpr int32_t kRestarted = 3;

  static absl::StatusOr<std::unique_ptr<Slots>> Make();
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  ~Slots();

  int descriptor() const { return file_.get(); }
  // Once Python has made so many games of this spec.
  absl::Status Map(const Spec& spec, int games);

  Result& result(int column) const { return *reinterpret_cast<Result*>(At(column, 0)); }
  int32_t* choices(int column) const {
    return reinterpret_cast<int32_t*>(At(column, sizeof(Result)));
  }
  float* values(int column) const { return reinterpret_cast<float*>(At(column, values_)); }
  // One frame of every observation tensor, end to end.
  const std::byte* frames(int column) const { return At(column, frames_); }
  const std::byte* final_frames(int column) const { return At(column, final_frames_); }

 private:
  explicit Slots(Descriptor file) : file_(std::move(file)) {}
  std::byte* At(int column, size_t offset) const { return memory_ + column * slot_bytes_ + offset; }

  Descriptor file_;
  std::byte* memory_ = nullptr;
  size_t mapped_bytes_ = 0;
  // Offsets within a slot.
  size_t values_ = 0;
  size_t frames_ = 0;
  size_t final_frames_ = 0;
  size_t slot_bytes_ = 0;
};

}  // namespace springbok::gym
