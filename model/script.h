// A torso that a user wrote in PyTorch and saved as TorchScript.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/status.h"

namespace springbok {

class Script {
 public:
  struct Parameter {
    std::string name;
    std::vector<int64_t> shape;
    std::vector<float> values;
  };

  // Refuses layers that would act differently in acting and learning.
  static absl::StatusOr<std::shared_ptr<const Script>> Load(const std::string& path);
  virtual ~Script() = default;

  // Runs the torso on rows of this shape, and returns how many features it makes of each.
  virtual absl::StatusOr<int> Features(const std::vector<int64_t>& shape) const = 0;

  const std::string& bytes() const { return bytes_; }
  // The trained parameters, with the values that they were saved with.
  const std::vector<Parameter>& parameters() const { return parameters_; }

 protected:
  Script(std::string bytes, std::vector<Parameter> parameters)
      : bytes_(std::move(bytes)), parameters_(std::move(parameters)) {}

 private:
  std::string bytes_;
  std::vector<Parameter> parameters_;
};

}  // namespace springbok
