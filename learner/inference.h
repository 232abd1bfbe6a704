#pragma once

#include <mutex>
#include <thread>

#include "learner/inbox.h"
#include "model/compute.h"
#include "model/plan.h"

namespace springbok {

struct InferenceOptions {
  int batch_size = 256;  // Observations.
  double timeout_seconds = 0.002;
};

// Acts for the actors with the latest published weights, on a thread and a copy of the network of
// its own. The inbox must outlive it.
class InferenceServer {
 public:
  InferenceServer(const Plan& plan, const Compute& compute, const InferenceOptions& options,
                  int threads, Inbox& inbox);
  ~InferenceServer();

  // Not OK once the thread has failed.
  absl::Status status() const;

 private:
  Inbox& inbox_;
  mutable std::mutex mutex_;  // Guards the status.
  absl::Status status_;
  std::thread thread_;
};

}  // namespace springbok
