#include "results/gif.h"

#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>

namespace springbok {
namespace {

constexpr int kUnchanged = 0;  // The transparent index.
constexpr size_t kPaletteSize = 256;

uint32_t ColourAt(const Picture& picture, size_t pixel) {
  return picture.rgb[3 * pixel] << 16 | picture.rgb[3 * pixel + 1] << 8 |
         picture.rgb[3 * pixel + 2];
}

struct Patch {
  int left = 0, top = 0, right = 0, bottom = 0;  // Inclusive.
  // A palette index for each pixel of the whole picture.
  std::vector<GifPixelType> indices;
  std::vector<GifColorType> palette = {{}};
};

// Finds what changed between two pictures. Merges colours that differ only in their last `dropped`
// bits, and returns nothing if too many are left for a palette.
std::optional<Patch> Compare(const Picture& before, const Picture& now, int dropped) {
  const uint32_t mask = (0xFF << dropped & 0xFF) * 0x010101;
  Patch patch = {now.width, now.height};
  patch.indices.assign(now.rgb.size() / 3, kUnchanged);
  std::map<uint32_t, GifPixelType> known;
  for (int pixel = 0; pixel < std::ssize(patch.indices); ++pixel) {
    const uint32_t colour = ColourAt(now, pixel);
    if (!before.rgb.empty() && colour == ColourAt(before, pixel)) continue;
    const auto [entry, fresh] = known.try_emplace(colour & mask, patch.palette.size());
    if (fresh && patch.palette.size() == kPaletteSize) return std::nullopt;
    const uint8_t* rgb = &now.rgb[size_t{3} * pixel];
    if (fresh) patch.palette.push_back({rgb[0], rgb[1], rgb[2]});
    patch.indices[pixel] = entry->second;
    patch.left = std::min(patch.left, pixel % now.width);
    patch.right = std::max(patch.right, pixel % now.width);
    patch.top = std::min(patch.top, pixel / now.width);
    patch.bottom = pixel / now.width;
  }
  if (known.empty()) patch.left = patch.top = 0;
  patch.palette.resize(std::bit_ceil(std::max<size_t>(patch.palette.size(), 2)));
  return patch;
}

}  // namespace

bool GifWriter::Begin(const Picture& first) {
  const auto write = [](GifFileType* file, const GifByteType* bytes, int count) {
    static_cast<std::string*>(file->UserData)->append(bytes, bytes + count);
    return count;
  };
  int error = 0;
  file_ = EGifOpen(&bytes_, write, &error);
  if (file_ == nullptr) return false;
  EGifSetGifVersion(file_, /*gif89=*/true);
  constexpr std::array<GifByteType, 3> kForEver = {1, 0, 0};
  return EGifPutScreenDesc(file_, first.width, first.height, 8, 0, nullptr) &&
         EGifPutExtensionLeader(file_, APPLICATION_EXT_FUNC_CODE) &&
         EGifPutExtensionBlock(file_, 11, "NETSCAPE2.0") &&
         EGifPutExtensionBlock(file_, kForEver.size(), kForEver.data()) &&
         EGifPutExtensionTrailer(file_);
}

absl::Status GifWriter::Add(Picture picture) {
  if (file_ != nullptr && (picture.width != shown_.width || picture.height != shown_.height)) {
    return Failure("the game's picture changed its size");
  }
  bool written = file_ != nullptr || Begin(picture);
  std::optional<Patch> patch;
  for (int dropped = 0; !patch; ++dropped) patch = Compare(shown_, picture, dropped);
  const GraphicsControlBlock control = {DISPOSE_DO_NOT, false, centiseconds_, kUnchanged};
  std::array<GifByteType, 4> extension = {};
  EGifGCBToExtension(&control, extension.data());
  const int colours = static_cast<int>(patch->palette.size());
  const ColorMapObject palette = {colours, GifBitSize(colours), false, patch->palette.data()};
  const int width = patch->right - patch->left + 1;
  written = written &&
            EGifPutExtension(file_, GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()) &&
            EGifPutImageDesc(file_, patch->left, patch->top, width, patch->bottom - patch->top + 1,
                             false, &palette);
  for (int64_t y = patch->top; written && y <= patch->bottom; ++y) {
    written = EGifPutLine(file_, &patch->indices[y * picture.width + patch->left], width) == GIF_OK;
  }
  shown_ = std::move(picture);
  return written ? absl::OkStatus() : Failure("a frame could not be encoded as a GIF");
}

const std::string& GifWriter::Finish() {
  if (int error = 0; file_ != nullptr) EGifCloseFile(std::exchange(file_, nullptr), &error);
  return bytes_;
}

}  // namespace springbok
