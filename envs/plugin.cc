#include "envs/plugin.h"

#include <dlfcn.h>

#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "envs/springbok_env.h"

namespace springbok {
namespace {

static_assert(static_cast<int>(ObservationKind::kMask) == SPRINGBOK_MASK);
static_assert(static_cast<int>(HeadKind::kGaussian) == SPRINGBOK_GAUSSIAN);
static_assert(static_cast<int>(Outcome::kTruncated) == SPRINGBOK_TRUNCATED);

struct Library {
  const SpringbokEnvApi* api = nullptr;
  decltype(&springbok_env_picture) picture = nullptr;
};

using Instance = std::unique_ptr<void, void (*)(void*)>;

absl::Status ToStatus(const SpringbokEnvApi& api, int result) {
  if (result == SPRINGBOK_OK) return absl::OkStatus();
  return result == SPRINGBOK_BAD_INPUT ? BadInput(api.last_error()) : Failure(api.last_error());
}

Spec ToSpec(const SpringbokSpec& in) {
  Spec spec;
  for (const auto& o : std::span(in.observations, in.observation_count)) {
    spec.observations.push_back({o.name,
                                 static_cast<ObservationKind>(o.kind),
                                 {o.shape, o.shape + o.rank},
                                 o.stack,
                                 o.vocabulary});
  }
  for (const auto& head : std::span(in.heads, in.head_count)) {
    spec.heads.push_back({head.name,
                          static_cast<HeadKind>(head.kind),
                          head.size,
                          head.mask ? head.mask : "",
                          {head.used_with, head.used_with + head.used_with_count}});
  }
  return spec;
}

void* const* Pointers(ObservationView out) {
  return out.empty() ? nullptr : reinterpret_cast<void* const*>(out.data());
}

class PluginEnvironment final : public Environment {
 public:
  PluginEnvironment(Spec spec, const Library& library, Instance instance, std::string passed)
      : Environment(std::move(spec)),
        api_(*library.api),
        picture_(library.picture),
        instance_(std::move(instance)),
        passed_(std::move(passed)) {}

  std::vector<std::string> Notes() const override {
    return {"options: " + passed_, "spec: " + Describe(spec())};
  }

  absl::StatusOr<Picture> Show() override {
    Picture picture;
    const uint8_t* rgb =
        picture_ ? picture_(instance_.get(), &picture.height, &picture.width) : nullptr;
    if (rgb != nullptr) picture.rgb.assign(rgb, rgb + int64_t{3} * picture.height * picture.width);
    return picture;
  }

 private:
  absl::Status Begin(ObservationView out) override {
    return ToStatus(api_, api_.reset(instance_.get(), Pointers(out)));
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    SpringbokStep step = {};
    SB_RETURN_IF_ERROR(ToStatus(api_, api_.step(instance_.get(), action.choices.data(),
                                                action.values.data(), Pointers(out), &step)));
    if (step.outcome < SPRINGBOK_RUNNING || step.outcome > SPRINGBOK_TRUNCATED) {
      return Failure("an environment gave the unknown outcome ", step.outcome);
    }
    return StepResult{step.reward, static_cast<Outcome>(step.outcome), step.game_continues != 0};
  }

  const SpringbokEnvApi& api_;
  decltype(Library::picture) picture_;
  Instance instance_;
  std::string passed_;
};

absl::StatusOr<Library> Load(const std::filesystem::path& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return BadInput("cannot load an environment: ", dlerror());
  auto* entry = reinterpret_cast<decltype(&springbok_env_api)>(dlsym(handle, "springbok_env_api"));
  if (entry == nullptr) return BadInput(library.string(), " does not export springbok_env_api");
  const SpringbokEnvApi* api = entry();
  if (api == nullptr) return BadInput(library.string(), " gave no interface");
  if (api->version != SPRINGBOK_ENV_API_VERSION) {
    return BadInput(library.string(), " has interface version ", api->version, ", not ",
                    SPRINGBOK_ENV_API_VERSION);
  }
  if (!api->create || !api->destroy || !api->spec || !api->reset || !api->step ||
      !api->last_error) {
    return BadInput(library.string(), " leaves a function of SpringbokEnvApi out");
  }
  return Library{
      api, reinterpret_cast<decltype(Library::picture)>(dlsym(handle, "springbok_env_picture"))};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> MakePluginEnvironment(
    const std::filesystem::path& library, const std::map<std::string, std::string>& options,
    uint64_t seed) {
  SB_ASSIGN_OR_RETURN(const Library loaded, Load(library));
  const SpringbokEnvApi* api = loaded.api;
  std::vector<SpringbokOption> list;
  list.reserve(options.size());
  for (const auto& [name, value] : options) list.push_back({name.c_str(), value.c_str()});
  void* created = nullptr;
  SB_RETURN_IF_ERROR(
      ToStatus(*api, api->create(list.data(), static_cast<int32_t>(list.size()), seed, &created)));
  Instance instance(created, api->destroy);
  Spec spec = ToSpec(*api->spec(created));
  SB_RETURN_IF_ERROR(Validate(spec));
  return std::make_unique<PluginEnvironment>(
      std::move(spec), loaded, std::move(instance),
      absl::StrJoin(options, ", ", absl::PairFormatter("=")));
}

}  // namespace springbok
