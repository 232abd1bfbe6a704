#include "store/safetensors.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <cstring>
#include <span>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "store/json.h"

namespace springbok {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kMaxHeaderBytes = 1 << 24;
// The checksum is the CRC-32C of the file as it is with these zeros in its place.
constexpr std::string_view kChecksumKey = R"("crc32c":")";
constexpr std::string_view kZeros = "00000000";

std::string Checksum(std::span<const std::string_view> parts) {
  absl::crc32c_t crc{0};
  for (const std::string_view part : parts) crc = absl::ExtendCrc32c(crc, part);
  return absl::StrFormat("%08x", static_cast<uint32_t>(crc));
}

bool ChecksumHolds(std::string_view bytes, size_t header_end) {
  const size_t key = bytes.substr(0, header_end).find(kChecksumKey);
  const size_t at = key + kChecksumKey.size();
  if (key == std::string_view::npos || at + kZeros.size() > header_end) return false;
  const std::array parts = {bytes.substr(0, at), kZeros, bytes.substr(at + kZeros.size())};
  return Checksum(parts) == bytes.substr(at, kZeros.size());
}

std::optional<StoredTensor> ParseTensor(const Json& entry, std::string_view data) {
  StoredTensor tensor = {entry.at("shape").get<std::vector<int64_t>>()};
  const auto [begin, end] = entry.at("data_offsets").get<std::array<size_t, 2>>();
  double bytes = sizeof(float);
  for (const int64_t size : tensor.shape) bytes *= static_cast<double>(std::max<int64_t>(size, 0));
  if (entry.at("dtype") != "F32" || begin >= end || end > data.size() ||
      bytes != static_cast<double>(end - begin)) {
    return std::nullopt;
  }
  tensor.values.resize((end - begin) / sizeof(float));
  std::memcpy(tensor.values.data(), data.data() + begin, end - begin);
  return tensor;
}

absl::Status Damaged(const std::string& name, std::string_view how) {
  return absl::DataLossError(absl::StrCat(name, " is damaged: ", how));
}

}  // namespace

std::string EncodeTensorFile(const TensorFile& file) {
  Json index = {{"__metadata__", file.metadata}};
  index["__metadata__"]["crc32c"] = kZeros;
  std::vector<std::string_view> parts(2);
  size_t offset = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const size_t size = tensor.values.size() * sizeof(float);
    parts.emplace_back(reinterpret_cast<const char*>(tensor.values.data()), size);
    index[name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, offset + size}}};
    offset += size;
  }
  std::string header = index.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const uint64_t length = header.size();
  parts[0] = {reinterpret_cast<const char*>(&length), sizeof length};
  parts[1] = header;
  Checksum(parts).copy(&header[header.find(kChecksumKey) + kChecksumKey.size()], kZeros.size());
  return absl::StrJoin(parts, "");
}

absl::StatusOr<TensorFile> DecodeTensorFile(std::string_view bytes, const std::string& name) try {
  uint64_t length = 0;
  if (bytes.size() >= sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
  if (length == 0 || length > kMaxHeaderBytes || sizeof length + length > bytes.size()) {
    return Damaged(name, "it has no whole header");
  }
  if (!ChecksumHolds(bytes, sizeof length + length)) return Damaged(name, "its checksum is wrong");
  const Json index = ParseStrictly(bytes.substr(sizeof length, length));
  TensorFile file = {index.at("__metadata__").get<std::map<std::string, std::string>>()};
  file.metadata.erase("crc32c");
  const std::string_view data = bytes.substr(sizeof length + length);
  size_t floats = 0;  // Tensors that overlapped could take far more memory than the file.
  for (const auto& [key, entry] : index.items()) {
    if (key == "__metadata__") continue;
    std::optional<StoredTensor> tensor = ParseTensor(entry, data);
    floats += tensor ? tensor->values.size() : 0;
    if (!tensor || floats > data.size() / sizeof(float))
      return Damaged(name, "a tensor does not fit its place");
    file.tensors[key] = *std::move(tensor);
  }
  return file;
} catch (const Json::exception&) {
  return Damaged(name, "its header is not that of a safetensors file");
}

}  // namespace springbok
