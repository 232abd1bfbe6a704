// Atari behind the C interface of springbok_env.h.
#include <array>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "envs/atari/game.h"
#include "envs/springbok_env.h"

namespace springbok::atari {
namespace {

thread_local std::string last_error;

template <typename Call>
int Guarded(const Call& call) {
  try {
    call();
    return SPRINGBOK_OK;
  } catch (const std::invalid_argument& error) {
    last_error = error.what();
    return SPRINGBOK_BAD_INPUT;
  } catch (const std::exception& error) {
    last_error = std::string("Atari failed: ") + error.what();
    return SPRINGBOK_FAILED;
  }
}

class Options {
 public:
  explicit Options(std::span<const SpringbokOption> options) {
    for (const SpringbokOption& option : options) values_[option.name] = option.value;
  }

  const std::string& Text(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) throw std::invalid_argument("Atari needs the option " + name);
    return found->second;
  }
  int Integer(const std::string& name) const { return std::stoi(Text(name)); }
  int IntegerOrZero(const std::string& name) const {
    return values_.contains(name) ? Integer(name) : 0;
  }

 private:
  std::map<std::string, std::string> values_;
};

struct Instance {
  Instance(std::unique_ptr<Emulator> emulator, const GameOptions& options, int stack)
      : shape{options.height, options.width, 1},
        observation{"pixels", SPRINGBOK_IMAGE, 3, shape.data(), stack},
        head{"action", SPRINGBOK_CATEGORICAL, emulator->actions(), nullptr, 0, nullptr},
        game(std::move(emulator), options) {}

  std::array<int32_t, 3> shape;
  SpringbokObservationSpec observation;
  SpringbokHeadSpec head;
  SpringbokSpec spec = {1, &observation, 1, &head};
  Game game;
  std::vector<uint8_t> picture;
};

Instance* NewInstance(const Options& options, uint64_t seed) {
  std::unique_ptr<Emulator> emulator = MakeAleEmulator(
      {.game = options.Text("game"),
       .rom = options.Text("rom"),
       .sticky_action_probability = std::stof(options.Text("sticky_action_probability")),
       .full_action_space = options.Integer("full_action_space") != 0,
       .seed = MixSeed({seed, 1})});
  const GameOptions game = {
      .num_action_repeats = options.Integer("num_action_repeats"),
      .repeat_spread = options.IntegerOrZero("repeat_spread"),
      .height = options.Integer("height"),
      .width = options.Integer("width"),
      .noop_max = options.Integer("noop_max"),
      .life_loss_ends_episode = options.Integer("life_loss_ends_episode") != 0,
      .max_episode_frames = options.Integer("max_episode_frames"),
      .seed = MixSeed({seed, 2})};
  const ScreenFormat screen = emulator->format();
  if (game.height < 1 || game.width < 1 || game.height > screen.height ||
      game.width > screen.width) {
    throw std::invalid_argument("--width and --height must fit the Atari screen, which is " +
                                std::to_string(screen.width) + " wide and " +
                                std::to_string(screen.height) + " high");
  }
  return new Instance(std::move(emulator), game, options.Integer("frame_stack"));
}

uint8_t* Pixels(void* const* frames) { return frames ? static_cast<uint8_t*>(frames[0]) : nullptr; }

int Create(const SpringbokOption* options, int32_t count, uint64_t seed, void** env) {
  return Guarded([&] { *env = NewInstance(Options(std::span(options, count)), seed); });
}

void Destroy(void* env) { delete static_cast<Instance*>(env); }

const SpringbokSpec* GetSpec(void* env) { return &static_cast<Instance*>(env)->spec; }

int Reset(void* env, void* const* frames) {
  return Guarded([&] { static_cast<Instance*>(env)->game.Reset(Pixels(frames)); });
}

int Step(void* env, const int32_t* choices, const float* /*values*/, void* const* frames,
         SpringbokStep* result) {
  return Guarded(
      [&] { *result = static_cast<Instance*>(env)->game.Step(choices[0], Pixels(frames)); });
}

const char* LastError() { return last_error.c_str(); }

}  // namespace
}  // namespace springbok::atari

const SpringbokEnvApi* springbok_env_api() {
  namespace atari = springbok::atari;
  static constexpr SpringbokEnvApi kApi = {SPRINGBOK_ENV_API_VERSION,
                                           atari::Create,
                                           atari::Destroy,
                                           atari::GetSpec,
                                           atari::Reset,
                                           atari::Step,
                                           atari::LastError};
  return &kApi;
}

const uint8_t* springbok_env_picture(void* env, int32_t* height, int32_t* width) {
  auto& instance = *static_cast<springbok::atari::Instance*>(env);
  const springbok::atari::ScreenFormat format = instance.game.emulator().format();
  *height = format.height;
  *width = format.width;
  return (instance.picture = instance.game.emulator().colours()).data();
}
