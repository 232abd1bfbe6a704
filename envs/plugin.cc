#include "envs/plugin.h"

#include <utility>

#include "envs/plugin_batch.h"

namespace springbok {
namespace {

using Instance = std::unique_ptr<void, void (*)(void*)>;

void* const* Pointers(ObservationView out) {
  return out.empty() ? nullptr : reinterpret_cast<void* const*>(out.data());
}

class PluginEnvironment final : public Environment {
 public:
  PluginEnvironment(Spec spec, Plugin plugin, const PluginLibrary& library, Instance instance)
      : Environment(std::move(spec)),
        plugin_(std::move(plugin)),
        api_(*library.single),
        picture_(library.picture),
        instance_(std::move(instance)) {}

  std::vector<std::string> Notes() const override { return plugin_.Notes(spec()); }

  absl::StatusOr<Picture> Show() override {
    int32_t height = 0, width = 0;
    const uint8_t* rgb = picture_ ? picture_(instance_.get(), &height, &width) : nullptr;
    return ReadPluginPicture(rgb, height, width);
  }

 private:
  absl::Status Begin(ObservationView out) override {
    return PluginStatus(api_, api_.reset(instance_.get(), Pointers(out)));
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    SpringbokStep step = {};
    SB_RETURN_IF_ERROR(PluginStatus(api_, api_.step(instance_.get(), action.choices.data(),
                                                    action.values.data(), Pointers(out), &step)));
    SB_RETURN_IF_ERROR(CheckPluginOutcome(step.outcome));
    return StepResult{step.reward, static_cast<Outcome>(step.outcome), step.game_continues != 0};
  }

  Plugin plugin_;
  const SpringbokEnvApi& api_;
  decltype(PluginLibrary::picture) picture_;
  Instance instance_;
};

class BatchOfOne final : public Environment {
 public:
  BatchOfOne(Plugin plugin, PluginBatch batch)
      : Environment(batch.spec()), plugin_(std::move(plugin)), batch_(std::move(batch)) {}

  std::vector<std::string> Notes() const override { return plugin_.Notes(spec()); }
  absl::StatusOr<Picture> Show() override { return batch_.Show(0); }

 private:
  absl::Status Begin(ObservationView out) override { return batch_.Reset(0, FramesOf(out)); }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    StepResult result;
    SB_RETURN_IF_ERROR(batch_.Step(action.choices.data(), action.values.data(), FramesOf(out),
                                   &result.reward, &result.outcome));
    return result;
  }

  std::span<const SpringbokFrames> FramesOf(ObservationView out) {
    frames_.clear();
    for (std::byte* frame : out) frames_.push_back({frame, 0});
    return frames_;
  }

  Plugin plugin_;
  PluginBatch batch_;
  std::vector<SpringbokFrames> frames_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakePluginEnvironment(const Plugin& plugin,
                                                                   uint64_t seed) {
  SB_ASSIGN_OR_RETURN(const PluginLibrary library, LoadPlugin(plugin.library));
  const SpringbokEnvApi* api = library.single;
  if (library.seated != nullptr)
    return BadInput(plugin.library.string(), " has seats, so it must be a run's only level");
  if (api == nullptr) {
    SB_ASSIGN_OR_RETURN(PluginBatch batch,
                        PluginBatch::Create(*library.batched, plugin, {&seed, 1}));
    return std::make_unique<BatchOfOne>(plugin, std::move(batch));
  }
  const std::vector<SpringbokOption> list = plugin.OptionList();
  void* created = nullptr;
  SB_RETURN_IF_ERROR(PluginStatus(
      *api, api->create(list.data(), static_cast<int32_t>(list.size()), seed, &created)));
  Instance instance(created, api->destroy);
  SB_ASSIGN_OR_RETURN(Spec spec, ReadPluginSpec(*api->spec(created)));
  return std::make_unique<PluginEnvironment>(std::move(spec), plugin, library, std::move(instance));
}

}  // namespace springbok
