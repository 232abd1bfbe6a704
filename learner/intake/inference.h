#pragma once

#include "common/background.h"
#include "learner/intake/inference_options.h"
#include "learner/intake/query_queue.h"
#include "learner/intake/weight_store.h"
#include "model/compute.h"
#include "model/plan.h"

namespace springbok {

// The inference thread: runs the network for the actors, with its own copy of the latest published
// weights. The last three arguments must outlive it.
class InferenceServer {
 public:
  InferenceServer(const Plan& plan, const Compute& compute, const InferenceOptions& options,
                  int threads, QueryQueue& queries, const WeightStore& weights,
                  FirstFailure& failure);
  ~InferenceServer() { queries_.Close(); }

 private:
  QueryQueue& queries_;
  BackgroundThread thread_;
};

}  // namespace springbok
