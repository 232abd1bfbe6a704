#include "envs/gym/slots.h"

#include <sys/mman.h>
#include <sys/stat.h>

namespace springbok::gym {

absl::StatusOr<std::unique_ptr<Slots>> Slots::Make() {
  Descriptor file(memfd_create("springbok-games", MFD_CLOEXEC));
  if (file.get() < 0) return Failure("cannot share memory with Python: ", ErrnoText());
  return std::unique_ptr<Slots>(new Slots(std::move(file)));
}

Slots::~Slots() {
  if (memory_ != nullptr) munmap(memory_, mapped_bytes_);
}

absl::Status Slots::Map(const Spec& spec, int games) {
  size_t frame_bytes = 0;
  for (const ObservationSpec& observation : spec.observations)
    frame_bytes += observation.frame_bytes();
  frame_bytes = (frame_bytes + 3) / 4 * 4;
  values_ = sizeof(Result) + spec.heads.size() * sizeof(int32_t);
  frames_ = values_ + spec.action_values() * sizeof(float);
  final_frames_ = frames_ + frame_bytes;
  slot_bytes_ = final_frames_ + frame_bytes;
  if (games * slot_bytes_ <= mapped_bytes_) return absl::OkStatus();

  struct stat file = {};
  if (fstat(file_.get(), &file) != 0 || static_cast<size_t>(file.st_size) < games * slot_bytes_)
    return Failure("Python has shared too little memory");
  void* memory = mmap(nullptr, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (memory == MAP_FAILED) return Failure("cannot share memory with Python: ", ErrnoText());
  if (memory_ != nullptr) munmap(memory_, mapped_bytes_);
  memory_ = static_cast<std::byte*>(memory);
  mapped_bytes_ = file.st_size;
  return absl::OkStatus();
}

}  // namespace springbok::gym
