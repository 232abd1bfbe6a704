#pragma once

#include <memory>
#include <string>

#include "model/compute.h"

namespace springbok {

class Parameters;

// One version of the learner's weights, which is copied only if somebody asks for it. Thread-safe.
//
// It either refers to the learner's own buffers, and expires when they are next written to, or is a
// snapshot in the device's memory, which never expires.
class PublishedWeights {
 public:
  // On a GPU this only queues the copy, which must be done before another thread gets this object.
  PublishedWeights(const Parameters& parameters, const Compute& compute, bool snapshot);
  ~PublishedWeights();

  // For the owner of the parameters, before it changes them. Waits for a reader to finish.
  void Expire();

  bool bfloat16_matrices() const { return compute_.bfloat16; }
  // The bytes that Parameters::Unpack takes. Null if they expired before anyone asked.
  std::shared_ptr<const std::string> Pack();
  // Copies them to another network of the same plan and compute, without leaving the device.
  // Returns false if they have expired.
  bool CopyTo(Parameters& other);

 private:
  struct State;

  Compute compute_;
  bool snapshot_;
  std::unique_ptr<State> state_;
};

}  // namespace springbok
