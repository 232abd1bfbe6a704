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

class Recorder final : public VectorWrapper, private SeatedGames {
 public:
  Recorder(std::unique_ptr<VectorEnvironment> games, fs::path file, fs::path ffmpeg,
           int centiseconds)
      : VectorWrapper(std::move(games)),
        file_(std::move(file)),
        ffmpeg_(std::move(ffmpeg)),
        gif_(std::in_place, centiseconds) {}

  absl::Status Reset(Batch& batch, int t, int column) override {
    SB_RETURN_IF_ERROR(VectorWrapper::Reset(batch, t, column));
    return gif_ && column == 0 ? AddPicture(batch, t) : absl::OkStatus();
  }

  absl::Status Step(Batch& batch, int t, std::span<GameState> states) override {
    SB_RETURN_IF_ERROR(VectorWrapper::Step(batch, t, states));
    if (!gif_) return absl::OkStatus();
    score_ += batch.view().rewards[batch.view().row(t + 1, 0)];
    if (states[0] != GameState::kOver) return AddPicture(batch, t + 1);
    // The game's last picture is not taken, because the next game has begun by now.
    SB_RETURN_IF_ERROR(Save());
    gif_.reset();
    LOG(INFO) << "wrote " << file_.string() << ", a game with a return of " << score_;
    return absl::OkStatus();
  }

  SeatedGames* seated() override { return VectorWrapper::seated() ? this : nullptr; }

 private:
  // The film ends when the next game begins, as a game may be cut off without knowing it.
  absl::Status Begin(const Batch& batch, std::span<const int> games,
                     std::span<Turn> turns) override {
    constexpr int kTurnCentiseconds = 50;
    const bool filmed = gif_ && std::ranges::count(games, 0) > 0;
    if (filmed && moves_ > 0) {
      SB_RETURN_IF_ERROR(Save());
      gif_.reset();
      LOG(INFO) << "wrote " << file_.string() << ", a game with a return of " << score_
                << " for seat 0";
    }
    SB_RETURN_IF_ERROR(VectorWrapper::seated()->Begin(batch, games, turns));
    if (!filmed || !gif_) return absl::OkStatus();
    const bool takes_turns = std::ranges::count(turns, SeatState::kWaits, &Turn::state) > 0;
    if (takes_turns) gif_.emplace(kTurnCentiseconds);
    return AddPicture(batch, 1);
  }

  absl::Status Play(const Batch& batch, std::span<Turn> turns) override {
    SB_RETURN_IF_ERROR(VectorWrapper::seated()->Play(batch, turns));
    if (!gif_) return absl::OkStatus();
    ++moves_;
    score_ += turns[0].reward;
    return AddPicture(batch, 1);
  }

  absl::Status AddPicture(const Batch& batch, int t) {
    SB_ASSIGN_OR_RETURN(Picture picture, Show(0));
    if (!picture.rgb.empty()) return gif_->Add(std::move(picture));
    const std::vector<ObservationSpec>& observations = batch.spec().observations;
    const auto image = std::ranges::find_if(observations, &ObservationSpec::is_image);
    if (image == observations.end())
      return BadInput(
          "--record needs a level that has pictures, and this one has none; a game in Python needs "
          "rgb_array among its render_modes");
    return gif_->Add(PictureOf(*image, batch.Frame(image - observations.begin(), t, 0).data()));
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
  int64_t moves_ = 0;  // Of a game with seats.
};

}  // namespace

absl::StatusOr<std::unique_ptr<VectorEnvironment>> Record(
    std::unique_ptr<VectorEnvironment> environment, const fs::path& file, int repeats) {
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
