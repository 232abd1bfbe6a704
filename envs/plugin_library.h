// Loading a shared library with the interface of springbok_env.h.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "envs/environment.h"
#include "envs/springbok_env.h"

namespace springbok {

// A library and the options for its games.
struct Plugin {
  std::filesystem::path library;
  std::map<std::string, std::string> options;

  // Points into this.
  std::vector<SpringbokOption> OptionList() const;
  // As Environment::Notes.
  std::vector<std::string> Notes(const Spec& spec) const;
};

// It has at least one of the interfaces.
struct PluginLibrary {
  const SpringbokEnvApi* single = nullptr;
  const SpringbokBatchApi* batched = nullptr;
  const SpringbokSeatsApi* seated = nullptr;
  decltype(&springbok_env_picture) picture = nullptr;
};

// The library stays loaded until the process ends.
absl::StatusOr<PluginLibrary> LoadPlugin(const std::filesystem::path& library);

template <typename Api>
absl::Status PluginStatus(const Api& api, int result) {
  if (result == SPRINGBOK_OK) return absl::OkStatus();
  return result == SPRINGBOK_BAD_INPUT ? BadInput(api.last_error()) : Failure(api.last_error());
}

// These three check what a library has given.
absl::StatusOr<Spec> ReadPluginSpec(const SpringbokSpec& spec);
absl::Status CheckPluginOutcome(int32_t outcome);
Picture ReadPluginPicture(const uint8_t* rgb, int height, int width);

}  // namespace springbok
