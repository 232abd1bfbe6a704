// A stand-in for DeepMind Lab's library: its binary interface, its state in globals, and its ways
// of failing. Where the real one would go wrong quietly, this one aborts. It shares no declaration
// with the adapter.
//
// Every level pays 1 for strafing to the side that the episode's seed picks. The picture shows
// which, but on language levels only the instruction does. Its first seven bytes are the last
// action + 100.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>

namespace {

namespace fs = std::filesystem;

struct Launch {
  const char* runfiles;
  int renderer;
  bool (*fetch)(void*, const char* const*, int, const char*, const char*);
  void (*write)(void*, const char* const*, int, const char*, const char*);
  void* cache;
  std::array<void*, 3> unused;
};

struct Seen {
  int type;
  int dims;
  const int* shape;
  const void* payload;
};

constexpr std::array kObservations = {"RGB", "RGB_INTERLEAVED", "VEL.TRANS", "INSTR"};

[[noreturn]] void Abort(const std::string& message) {
  std::fprintf(stderr, "[F stand_in.cc:%d] %s\n", getpid(), message.c_str());
  std::abort();
}

[[noreturn]] void Exit(const std::string& message) {
  std::fprintf(stderr, "ERROR: %s\n", message.c_str());
  std::exit(1);
}

// NOLINTNEXTLINE(bugprone-random-generator-seed): each episode seeds it.
class Engine {
 public:
  Launch launch = {};
  std::string error;

  int Setting(const std::string& key, const std::string& value) {
    if ((key == "width" || key == "height") && std::stoi(value) % 4 != 0)
      return Fail(key + " must be a multiple of 4");
    settings_.emplace(key, value);
    return 0;
  }

  int Init() {
    const std::set<std::string> known = {"levelName", "fps",           "width",
                                         "height",    "appendCommand", "logLevel",
                                         "mixerSeed", "datasetPath",   "allowHoldOutLevels"};
    for (const auto& [key, value] : settings_) {
      if (!known.contains(key)) return Fail("Invalid setting: " + key);
    }
    const std::string script = settings_["levelName"];
    level_ = fs::path(script).filename();
    if (!script.starts_with("contributed/dmlab30/") && !script.starts_with("stand_in/"))
      return Fail("Level not found: " + script + ".lua");
    if (level_.ends_with("_test") && settings_["allowHoldOutLevels"] != "true")
      return Fail("level.lua:9: set allowHoldOutLevels for this level\nstack traceback:\n\t[C]: ?");
    if (settings_["fps"] != "60") Abort("the game follows the wall clock");
    if (settings_["appendCommand"] != "+set net_enabled 0") Abort("the game listens on a port");
    temporary_ = fs::temp_directory_path() / "dmlab_temp_folder_XXXXXX";
    if (mkdtemp(temporary_.data()) == nullptr) return Fail("no temporary folder");
    return 0;
  }

  int Start(int seed) {
    if (temporary_.empty() || seed < 0) Abort("start before init, or with a negative seed");
    if (level_ == "natlab_fixed_large_map") Exit("Couldn't load maps/natlab_large.bsp");
    if (NeedsImages() && settings_["datasetPath"].empty()) return Fail("Missing datasetPath");
    if (level_ == "slow") sleep(3);
    std::seed_seq seeds{static_cast<unsigned long>(seed), std::stoul("0" + settings_["mixerSeed"])};
    random_.seed(seeds);
    if (level_.starts_with("explore_")) LoadMap(std::to_string(random_()));
    left_ = random_() % 2 == 0;
    frames_left_ = level_ == "rooms_select_nonmatching_object" ? 720 : 79;
    action_ = {};
    return 0;
  }

  void Act(const int* action) { std::copy_n(action, action_.size(), action_.begin()); }

  int Advance(int frames, double* reward) {
    if (frames_left_ <= 0) Abort("advance outside an episode");
    if (NeedsImages() && settings_["datasetPath"] != "dummy" &&
        !fs::exists(settings_["datasetPath"] + "/2400.png"))
      Abort("image not found");
    ++steps_;
    if (level_ == "abort" && steps_ == 50) Abort("script error: attempt to index a nil value");
    if (level_ == "abort_once" && steps_ == 50 && fs::create_directory("aborted")) Abort("once");
    if (level_ == "slow" && steps_ < 4) sleep(2);
    *reward = action_[2] == (left_ ? -1 : 1) ? 1 : 0;
    frames_left_ -= frames;
    return frames_left_ > 0 ? 0 : 3;
  }

  // Both observations use one buffer and one shape.
  void Observe(int index, Seen* out) {
    if (frames_left_ <= 0) Abort("an observation outside an episode");
    const bool language = level_.starts_with("language_");
    if (kObservations.at(index) == std::string("INSTR")) {
      const std::string text = !language ? "" : left_ ? "Go to the left" : "Go right";
      shape_ = {static_cast<int>(text.size())};
      buffer_.assign(text + " and no further");
      *out = {2, 1, shape_.data(), buffer_.data()};
      return;
    }
    if (kObservations.at(index) != std::string("RGB_INTERLEAVED")) Abort("another observation");
    // A process's engines share OSMesa, which is not safe for several threads. Copies of this
    // library share no variable, so a lock on a file of the process stands for it.
    const int screen = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (flock(screen, LOCK_EX | LOCK_NB) != 0) Abort("two engines of one process drew at once");
    shape_ = {std::stoi(settings_["height"]), std::stoi(settings_["width"]), 3};
    buffer_.assign(size_t{3} * shape_[0] * shape_[1], language || left_ ? 40 : 120);
    for (size_t i = 0; i < action_.size(); ++i) buffer_[i] = static_cast<char>(action_[i] + 100);
    for (size_t i = 8; i < 16; ++i) buffer_[i] = static_cast<char>(random_());
    flock(screen, LOCK_UN);
    close(screen);
    *out = {1, 3, shape_.data(), buffer_.data()};
  }

  void Release() {
    if (!temporary_.empty()) fs::remove_all(temporary_);
  }

 private:
  int Fail(const std::string& message) {
    error = message;
    return -1;
  }

  bool NeedsImages() const {
    return level_.ends_with("visuomotor_mapping") || level_.ends_with("continuous_recognition");
  }

  void LoadMap(const std::string& source) const {
    const std::string key = "map_noaas_" + source;
    const std::string pk3 = temporary_ + "/map.pk3";
    fs::remove(pk3);
    if (!launch.fetch(launch.cache, nullptr, 0, key.c_str(), pk3.c_str())) {
      std::ofstream(pk3) << source;
      launch.write(launch.cache, nullptr, 0, key.c_str(), pk3.c_str());
    }
    if (std::string map; !(std::ifstream(pk3) >> map) || map != source) Exit("a corrupt map");
  }

  std::map<std::string, std::string> settings_;
  std::string level_;
  std::string temporary_;
  std::mt19937 random_;
  bool left_ = false;
  int frames_left_ = 0;
  int steps_ = 0;
  std::array<int, 7> action_ = {};
  std::array<int, 3> shape_ = {};
  std::string buffer_;
};

Engine engine;
bool connected = false;

}  // namespace

extern "C" [[gnu::visibility("default")]] int
dmlab_connect(  // NOLINT(readability-identifier-naming)
    const Launch* launch, void** table, void** context) {
  if (std::exchange(connected, true)) return 1;
  if (launch == nullptr) return 3;
  if (launch->runfiles == nullptr || !fs::exists(std::string(launch->runfiles) + "/baselab"))
    return 4;
  engine.launch = *launch;
  *context = &engine;
  const auto put = [&](int slot, auto function) {
    table[slot] = reinterpret_cast<void*>(+function);
  };
  for (int slot = 0; slot < STAND_IN_SLOTS; ++slot)
    put(slot, [] { Abort("a call to a wrong slot"); });
  if (STAND_IN_SLOTS != 29 && STAND_IN_SLOTS != 31) return 0;
  constexpr bool kMaster = STAND_IN_SLOTS == 29;
  put(0, [](Engine* e, const char* key, const char* value) { return e->Setting(key, value); });
  put(1, [](Engine* e) { return e->Init(); });
  put(2, [](Engine* e, int, int seed) { return e->Start(seed); });
  put(3, [](Engine* e) { e->Release(); });
  put(4, [](Engine* e) { return e->error.c_str(); });
  put(9, [](Engine*) { return 7; });
  put(17, [](Engine*) { return static_cast<int>(kObservations.size()); });
  put(18, [](Engine*, int index) { return kObservations.at(index); });
  put(kMaster ? 22 : 23, [](Engine* e, int index, Seen* out) { e->Observe(index, out); });
  put(kMaster ? 25 : 27, [](Engine* e, const int* action) { e->Act(action); });
  put(kMaster ? 28 : 30,
      [](Engine* e, int frames, double* sum) { return e->Advance(frames, sum); });
  return 0;
}
