// What crosses the border to DeepMind Lab's library, which we load without its headers.
#pragma once

#include <cstdint>

namespace springbok::dmlab {

struct LevelCacheParams {
  bool (*fetch)(void* context, const char* const* paths, int count, const char* key,
                const char* pk3_path) = nullptr;
  void (*write)(void* context, const char* const* paths, int count, const char* key,
                const char* pk3_path) = nullptr;
  void* context = nullptr;
};

struct LaunchParams {
  const char* runfiles_path = nullptr;
  int32_t renderer = 0;
  LevelCacheParams level_cache;
  void* file_reader_override = nullptr;
  const char* temp_folder = nullptr;
  void* read_only_file_system = nullptr;
};
static_assert(sizeof(LaunchParams) == 64);

enum class Status : int32_t { kRunning, kInterrupted, kError, kTerminated };
enum class PayloadType : int32_t { kDoubles, kBytes, kString };

// Its memory is the library's, until the next call.
struct Observation {
  PayloadType type = PayloadType::kDoubles;
  int32_t dims = 0;
  const int32_t* shape = nullptr;
  const void* payload = nullptr;
};
static_assert(sizeof(Observation) == 24);

// The functions that we use of the library's table. Those that return int return 0 for success.
struct Api {
  int (*setting)(void* context, const char* key, const char* value);
  int (*init)(void* context);
  int (*start)(void* context, int episode, int seed);
  void (*release_context)(void* context);
  const char* (*error_message)(void* context);
  int (*action_discrete_count)(void* context);
  int (*observation_count)(void* context);
  const char* (*observation_name)(void* context, int index);
  void (*observation)(void* context, int index, Observation* out);
  void (*act_discrete)(void* context, const int* action);
  Status (*advance)(void* context, int frames, double* reward);
};

}  // namespace springbok::dmlab
