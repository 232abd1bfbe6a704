#include "results/recorder.h"

#include <unistd.h>

#include <algorithm>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "common/process.h"
#include "envs/wrappers.h"
#include "results/gif.h"

namespace springbok {
namespace {

// A float image goes from black at its least value to white at its largest.
Picture PictureOf(const ObservationSpec& image, const std::byte* frame) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(frame);
  std::vector<float> values(bytes, bytes + image.elements());
  if (image.holds_floats()) {
    std::copy_n(reinterpret_cast<const float*>(frame), values.size(), values.begin());
    const auto [least, most] = std::ranges::minmax(values);
    const double span = static_cast<double>(most) - least;
    for (float& value : values)
      value = span > 0 ? 255 * (static_cast<double>(value) - least) / span : 0;
  }
  const int channels = image.shape[2];
  Picture picture = {image.shape[0], image.shape[1]};
  for (size_t at = 0; at < values.size(); at += channels) {
    for (int colour = 0; colour < 3; ++colour)
      picture.rgb.push_back(static_cast<uint8_t>(values[at + (channels < 3 ? 0 : colour)]));
  }
  return picture;
}

class Recorder final : public Wrapper {
 public:
  Recorder(std::unique_ptr<Environment> game, fs::path file, fs::path ffmpeg, int centiseconds)
      : Wrapper(std::move(game)),
        file_(std::move(file)),
        ffmpeg_(std::move(ffmpeg)),
        gif_(std::in_place, centiseconds) {}

 private:
  absl::Status Begin(ObservationView out) override {
    SB_RETURN_IF_ERROR(inner()->Reset(out));
    return Shoot(out);
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    SB_ASSIGN_OR_RETURN(const StepResult result, inner()->Step(action, out));
    score_ += result.reward;
    // By the end of an episode, a game in another process may show the next one.
    if (result.outcome == Outcome::kRunning) {
      SB_RETURN_IF_ERROR(Shoot(out));
    } else if (gif_ && !result.game_continues) {
      SB_RETURN_IF_ERROR(Save());
      gif_.reset();
      LOG(INFO) << "wrote " << file_.string() << ", a game with a return of " << score_;
    }
    return result;
  }

  absl::Status Shoot(ObservationView out) {
    if (!gif_) return absl::OkStatus();
    SB_ASSIGN_OR_RETURN(Picture picture, inner()->Show());
    if (!picture.rgb.empty()) return gif_->Add(std::move(picture));
    const auto image = std::ranges::find_if(spec().observations, &ObservationSpec::is_image);
    if (image == spec().observations.end())
      return BadInput("--record needs a level that has pictures, and this one has none");
    return gif_->Add(PictureOf(*image, out[image - spec().observations.begin()]));
  }

  absl::Status Save() {
    if (ffmpeg_.empty()) return WriteFileAtomically(file_, gif_->Finish());
    SB_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Make());
    SB_RETURN_IF_ERROR(
        WriteFileAtomically(folder.path() / "game.gif", gif_->Finish(), Durability::kCached));
    // Most players need even sizes.
    return RunToEnd({ffmpeg_,
                     {"ffmpeg", "-nostdin", "-y", "-loglevel", "error", "-i",
                      folder.path() / "game.gif", "-vf", "scale=2*iw:2*ih:flags=neighbor",
                      "-pix_fmt", "yuv420p", "file:" + file_.string()}})
        .status();
  }

  fs::path file_;
  fs::path ffmpeg_;
  std::optional<GifWriter> gif_;
  double score_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> Record(std::unique_ptr<Environment> environment,
                                                    const fs::path& file, int repeats) {
  const std::string kind = absl::AsciiStrToLower(file.extension().string());
  const fs::path ffmpeg = kind == ".mp4" ? FindProgram("ffmpeg") : "";
  if (kind != ".gif" && ffmpeg.empty())
    return BadInput("--record=", file.string(),
                    " must end in .gif, or in .mp4 if ffmpeg is on the PATH");
  if (access((fs::path(".") / file).parent_path().c_str(), W_OK) != 0)
    return BadInput("cannot write --record=", file.string(), ": ", ErrnoText());
  return std::make_unique<Recorder>(std::move(environment), file, ffmpeg,
                                    std::clamp((100 * repeats + 30) / 60, 3, 100));
}

}  // namespace springbok
