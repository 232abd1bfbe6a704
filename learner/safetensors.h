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

// Atomic.
absl::Status WriteTensorFile(const fs::path& path, const TensorFile& file);
// A file that is cut short or changed in any byte gives kDataLoss.
absl::StatusOr<TensorFile> ReadTensorFile(const fs::path& path);

}  // namespace springbok
