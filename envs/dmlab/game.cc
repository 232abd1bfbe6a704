#include "envs/dmlab/game.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "common/random.h"
#include "common/text.h"
#include "envs/dmlab/level_cache.h"

namespace springbok::dmlab {
namespace {

constexpr const char* kPixels = "RGB_INTERLEAVED";
constexpr const char* kTestMixerSeed = "1611489005";  // 0x600D5EED, as in the paper's tests.

class Game final : public Environment {
 public:
  Game(std::unique_ptr<LevelCache> cache, std::unique_ptr<Library> library,
       const EnvironmentOptions& options, uint64_t seed)
      : Environment(
            {{{"pixels", ObservationKind::kImage, {options.height, options.width, 3}},
              {"instruction", ObservationKind::kTokens, {kInstructionWords}, 1, kWordBuckets + 1}},
             {{.name = "action", .size = options.dmlab_action_set}}}),
        cache_(std::move(cache)),
        library_(std::move(library)),
        actions_(ActionSet(options.dmlab_action_set)),
        repeats_(options.num_action_repeats),
        episode_seeds_(options.dmlab_episode_seeds > 0 && !options.testing
                           ? options.dmlab_episode_seeds
                           : std::numeric_limits<int>::max()),
        pixels_(library_->Find(kPixels)),
        instruction_(library_->Find("INSTR")),
        random_(seed) {}

 private:
  absl::Status Begin(ObservationView out) override {
    if (library_->Call(&Api::start, episodes_++, random_.Below(episode_seeds_)) != 0) {
      return Failure("DeepMind Lab could not start an episode: ", library_->Error());
    }
    return Observe(out);
  }

  // DMLab does not tell a time-out from a real end, and shows nothing after either.
  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    double reward = 0;
    library_->Call(&Api::act_discrete, actions_[action.choices[0]].data());
    const Status status = library_->Call(&Api::advance, repeats_, &reward);
    if (status == Status::kError) return Failure("DeepMind Lab failed: ", library_->Error());
    if (status == Status::kRunning) {
      SB_RETURN_IF_ERROR(Observe(out));
      return StepResult{static_cast<float>(reward)};
    }
    for (size_t i = 0; i < out.size(); ++i) {
      std::memset(out[i], 0, spec().observations[i].frame_bytes());
    }
    return StepResult{static_cast<float>(reward), Outcome::kTerminated};
  }

  absl::Status Observe(ObservationView out) const {
    if (out.empty()) return absl::OkStatus();
    const ObservationSpec& image = spec().observations[0];
    Observation seen;
    library_->Call(&Api::observation, pixels_, &seen);
    if (seen.type != PayloadType::kBytes ||
        !std::ranges::equal(std::span(seen.shape, seen.dims), image.shape)) {
      return BadInput("this DeepMind Lab level does not draw at the given --width and --height");
    }
    std::memcpy(out[0], seen.payload, image.frame_bytes());
    std::string_view text;
    if (instruction_ >= 0) library_->Call(&Api::observation, instruction_, &seen);
    if (seen.type == PayloadType::kString && seen.dims == 1) {
      text = {static_cast<const char*>(seen.payload), static_cast<size_t>(seen.shape[0])};
    }
    std::array<int32_t, kInstructionWords> ids;
    SB_RETURN_IF_ERROR(HashWords(text, ids));
    std::memcpy(out[1], ids.data(), sizeof(ids));
    return absl::OkStatus();
  }

  std::unique_ptr<LevelCache> cache_;
  std::unique_ptr<Library> library_;
  std::span<const Controls> actions_;
  int repeats_;
  int episode_seeds_;
  int pixels_;
  int instruction_;  // -1 in a level without any.
  Random random_;
  int episodes_ = 0;
};

}  // namespace

// With 64-bit FNV-1a. Checkpoints depend on it.
absl::Status HashWords(std::string_view text, std::span<int32_t> ids) {
  std::ranges::fill(ids, 0);
  auto id = ids.begin();
  for (const std::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    if (id == ids.end()) {
      return BadInput("the model reads instructions of up to ", ids.size(),
                      " words, but this DeepMind Lab level gave: ", Printable(text));
    }
    uint64_t hash = 0xCBF29CE484222325;
    for (const unsigned char c : word) hash = (hash ^ c) * 0x100000001B3;
    *id++ = static_cast<int32_t>(1 + hash % kWordBuckets);
  }
  return absl::OkStatus();
}

std::span<const Controls> ActionSet(int size) {
  static const std::vector<Controls> kNine = {{0, 0, 0, 1},   {0, 0, 0, -1}, {0, 0, -1},
                                              {0, 0, 1},      {-20},         {20},
                                              {-20, 0, 0, 1}, {20, 0, 0, 1}, {0, 0, 0, 0, 1}};
  static const std::vector<Controls> kFifteen = {
      {0, 0, 0, 1},   {0, 0, 0, -1}, {0, 0, -1},     {0, 0, 1},     {-10},
      {10},           {-60},         {60},           {0, 10},       {0, -10},
      {-10, 0, 0, 1}, {10, 0, 0, 1}, {-60, 0, 0, 1}, {60, 0, 0, 1}, {0, 0, 0, 0, 1}};
  return size == std::ssize(kFifteen) ? kFifteen : kNine;
}

absl::StatusOr<std::unique_ptr<Library>> OpenLevel(const fs::path& runfiles,
                                                   const std::string& script,
                                                   const EnvironmentOptions& options,
                                                   const LevelCacheParams& cache) {
  std::vector<std::pair<const char*, std::string>> settings = {
      {"levelName", script},
      {"fps", "60"},  // Or the game would follow the wall clock.
      {"width", absl::StrCat(options.width)},
      {"height", absl::StrCat(options.height)},
      {"appendCommand", "+set net_enabled 0"},  // Or it would listen on every interface.
      {"logLevel", "WARN"}};
  if (!options.dataset_path.empty()) settings.emplace_back("datasetPath", options.dataset_path);
  if (options.testing) {
    settings.emplace_back("allowHoldOutLevels", "true");
    settings.emplace_back("mixerSeed", kTestMixerSeed);
  }
  SB_ASSIGN_OR_RETURN(std::unique_ptr<Library> library, Library::Load(runfiles, cache));
  const bool accepted = std::ranges::all_of(settings, [&](const auto& setting) {
    return library->Call(&Api::setting, setting.first, setting.second.c_str()) == 0;
  });
  if (!accepted || library->Call(&Api::init) != 0) return BadInput(library->Error());
  if (library->Find(kPixels) < 0 ||
      library->Call(&Api::action_discrete_count) != std::tuple_size_v<Controls>) {
    return BadInput("it lacks DeepMind Lab's usual picture or controls");
  }
  return library;
}

absl::StatusOr<std::unique_ptr<Environment>> MakeGame(const fs::path& runfiles,
                                                      const std::string& script,
                                                      const EnvironmentOptions& options,
                                                      uint64_t seed) {
  auto cache = std::make_unique<LevelCache>(options.dmlab_cache);
  SB_ASSIGN_OR_RETURN(std::unique_ptr<Library> library,
                      OpenLevel(runfiles, script, options, cache->params()));
  return std::make_unique<Game>(std::move(cache), std::move(library), options, seed);
}

}  // namespace springbok::dmlab
