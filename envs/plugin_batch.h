// Games behind the batched functions of springbok_env.h.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "envs/plugin_library.h"
#include "envs/vector_environment.h"

namespace springbok {

// One instance of SpringbokBatchApi, with its results checked. Empty `frames` want no observation.
class PluginBatch {
 public:
  static absl::StatusOr<PluginBatch> Create(const SpringbokBatchApi& api, const Plugin& plugin,
                                            std::span<const uint64_t> seeds);

  const Spec& spec() const { return spec_; }
  absl::Status Reset(int game, std::span<const SpringbokFrames> frames);
  absl::Status Step(const int32_t* choices, const float* values,
                    std::span<const SpringbokFrames> frames, float* rewards, Outcome* outcomes);
  Picture Show(int game);

 private:
  PluginBatch(const SpringbokBatchApi& api, void* instance, int count)
      : api_(&api), instance_(instance, api.destroy), count_(count) {}

  const SpringbokBatchApi* api_;
  std::unique_ptr<void, void (*)(void*)> instance_;
  int count_;
  Spec spec_;
};

// All the games that it is told to expect, in one PluginBatch, which writes straight into the
// rollout. No column can be loaded again. A Watchdog has `timeout_seconds` for each call.
std::unique_ptr<VectorEnvironment> MakeBatchedPlugin(const SpringbokBatchApi& api, Plugin plugin,
                                                     double timeout_seconds, Heartbeat heartbeat);

}  // namespace springbok
