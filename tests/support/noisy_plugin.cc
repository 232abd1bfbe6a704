// A plug-in that prints the file `text` at each step, on standard output and on standard error.
// With `exit`, its 100th step prints a word made from its seed, and exits with that status.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <thread>

#include "envs/springbok_env.h"

namespace {

struct Noisy {
  std::string text;
  std::string word;
  int exit_status = 0;
  int steps = 0;
};

int Create(const SpringbokOption* options, int32_t count, uint64_t seed, void** env) {
  auto* noisy = new Noisy;
  for (const SpringbokOption& option : std::span(options, count)) {
    if (option.name == std::string("exit")) noisy->exit_status = std::stoi(option.value);
    if (option.name != std::string("text")) continue;
    std::ifstream file(option.value);
    noisy->text.assign(std::istreambuf_iterator<char>(file), {});
  }
  for (; seed > 0; seed /= 26) noisy->word += static_cast<char>('a' + seed % 26);
  *env = noisy;
  return SPRINGBOK_OK;
}

void Destroy(void* env) { delete static_cast<Noisy*>(env); }

const SpringbokSpec* Spec(void* /*env*/) {
  static const int32_t kSize = 1;
  static const SpringbokObservationSpec kObservation = {"zero", SPRINGBOK_VECTOR, 1, &kSize, 1};
  static const SpringbokHeadSpec kHead = {"action", SPRINGBOK_CATEGORICAL, 2};
  static const SpringbokSpec kSpec = {1, &kObservation, 1, &kHead};
  return &kSpec;
}

int Reset(void* /*env*/, void* const* frames) {
  if (frames != nullptr) *static_cast<float*>(frames[0]) = 0;
  return SPRINGBOK_OK;
}

int Step(void* env, const int32_t* /*choices*/, const float* /*values*/, void* const* frames,
         SpringbokStep* result) {
  Noisy& noisy = *static_cast<Noisy*>(env);
  for (std::FILE* stream : {stdout, stderr}) {
    std::fputs(noisy.text.c_str(), stream);
    std::fflush(stream);
  }
  if (++noisy.steps == 100 && noisy.exit_status != 0) {
    std::printf("last of all: %s", noisy.word.c_str());
    std::_Exit(noisy.exit_status);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  *result = {.outcome = noisy.steps % 4 == 0 ? SPRINGBOK_TERMINATED : SPRINGBOK_RUNNING};
  return Reset(env, frames);
}

}  // namespace

const SpringbokEnvApi* springbok_env_api() {
  static const SpringbokEnvApi kApi = {
      SPRINGBOK_ENV_API_VERSION, Create, Destroy, Spec, Reset, Step, [] { return ""; }};
  return &kApi;
}
