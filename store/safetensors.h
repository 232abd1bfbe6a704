// Float32 tensors in the safetensors format, with a checksum of the whole file in its metadata.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/files.h"

namespace springbok {

struct StoredTensor {
  std::vector<int64_t> shape;
  std::vector<float> values;
};

struct TensorFile {
  std::map<std::string, std::string> metadata;
  std::map<std::string, StoredTensor> tensors;
};

std::string EncodeTensorFile(const TensorFile& file);
// Bytes that are cut short or changed anywhere give kDataLoss, whose message calls them `name`.
absl::StatusOr<TensorFile> DecodeTensorFile(std::string_view bytes, const std::string& name);

}  // namespace springbok
