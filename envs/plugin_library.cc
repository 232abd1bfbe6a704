#include "envs/plugin_library.h"

#include <dlfcn.h>

#include "absl/strings/str_join.h"

namespace springbok {
namespace {

static_assert(static_cast<int>(ObservationKind::kMask) == SPRINGBOK_MASK);
static_assert(static_cast<int>(HeadKind::kGaussian) == SPRINGBOK_GAUSSIAN);
static_assert(static_cast<int>(Outcome::kTruncated) == SPRINGBOK_TRUNCATED);

// Null if the library does not export `entry_name`.
template <typename Api>
absl::StatusOr<const Api*> FindApi(void* handle, const std::string& library, const char* entry_name,
                                   const char* type_name) {
  auto* entry = reinterpret_cast<const Api* (*)()>(dlsym(handle, entry_name));
  if (entry == nullptr) return nullptr;
  const Api* api = entry();
  if (api == nullptr) return BadInput(library, " gave no interface");
  if (api->version != SPRINGBOK_ENV_API_VERSION) {
    return BadInput(library, " has interface version ", api->version, ", not ",
                    SPRINGBOK_ENV_API_VERSION);
  }
  if (!api->create || !api->destroy || !api->spec || !api->reset || !api->step || !api->last_error)
    return BadInput(library, " leaves a function of ", type_name, " out");
  return api;
}

}  // namespace

std::vector<SpringbokOption> Plugin::OptionList() const {
  std::vector<SpringbokOption> list;
  list.reserve(options.size());
  for (const auto& [name, value] : options) list.push_back({name.c_str(), value.c_str()});
  return list;
}

std::vector<std::string> Plugin::Notes(const Spec& spec) const {
  return {"options: " + absl::StrJoin(options, ", ", absl::PairFormatter("=")),
          "spec: " + Describe(spec)};
}

absl::StatusOr<PluginLibrary> LoadPlugin(const std::filesystem::path& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return BadInput("cannot load an environment: ", dlerror());
  PluginLibrary loaded = {.picture = reinterpret_cast<decltype(PluginLibrary::picture)>(
                              dlsym(handle, "springbok_env_picture"))};
  SB_ASSIGN_OR_RETURN(loaded.single, FindApi<SpringbokEnvApi>(handle, library, "springbok_env_api",
                                                              "SpringbokEnvApi"));
  SB_ASSIGN_OR_RETURN(
      loaded.batched,
      FindApi<SpringbokBatchApi>(handle, library, "springbok_batch_api", "SpringbokBatchApi"));
  SB_ASSIGN_OR_RETURN(
      loaded.seated,
      FindApi<SpringbokSeatsApi>(handle, library, "springbok_seats_api", "SpringbokSeatsApi"));
  if (loaded.seated != nullptr && loaded.seated->seats == nullptr)
    return BadInput(library.string(), " leaves a function of SpringbokSeatsApi out");
  if (loaded.single != nullptr || loaded.batched != nullptr || loaded.seated != nullptr)
    return loaded;
  return BadInput(library.string(),
                  " does not export springbok_env_api, springbok_batch_api or springbok_seats_api");
}

absl::StatusOr<Spec> ReadPluginSpec(const SpringbokSpec& spec) {
  Spec read;
  for (const auto& o : std::span(spec.observations, spec.observation_count)) {
    read.observations.push_back({o.name,
                                 static_cast<ObservationKind>(o.kind),
                                 {o.shape, o.shape + o.rank},
                                 o.stack,
                                 o.vocabulary});
  }
  for (const auto& head : std::span(spec.heads, spec.head_count)) {
    read.heads.push_back({head.name,
                          static_cast<HeadKind>(head.kind),
                          head.size,
                          head.mask ? head.mask : "",
                          {head.used_with, head.used_with + head.used_with_count}});
  }
  SB_RETURN_IF_ERROR(Validate(read));
  return read;
}

absl::Status CheckPluginOutcome(int32_t outcome) {
  if (outcome >= SPRINGBOK_RUNNING && outcome <= SPRINGBOK_TRUNCATED) return absl::OkStatus();
  return Failure("an environment gave the unknown outcome ", outcome);
}

Picture ReadPluginPicture(const uint8_t* rgb, int height, int width) {
  if (rgb == nullptr) return {};
  return {height, width, {rgb, rgb + int64_t{3} * height * width}};
}

}  // namespace springbok
