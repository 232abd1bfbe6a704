/* An environment in C: walk to a goal somewhere in a corridor. Reaching it earns 1. */
#include <springbok_env.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  uint64_t random;
  int length, position, goal, steps;
} Corridor;

static _Thread_local const char* error = "";

static const int32_t kShape[] = {2};
static const SpringbokObservationSpec kObservation = {
    .name = "places", .kind = SPRINGBOK_VECTOR, .rank = 1, .shape = kShape, .stack = 1};
static const SpringbokHeadSpec kHead = {
    .name = "direction", .kind = SPRINGBOK_CATEGORICAL, .size = 2};
static const SpringbokSpec kSpec = {1, &kObservation, 1, &kHead};

static int Below(Corridor* corridor, int count) {
  corridor->random = corridor->random * 6364136223846793005U + 1442695040888963407U;
  return (int)((corridor->random >> 33) % count);
}

static void Observe(const Corridor* corridor, void* const* frames) {
  if (frames == NULL) return;
  float* places = frames[0];
  places[0] = (float)corridor->position / (float)corridor->length;
  places[1] = (float)corridor->goal / (float)corridor->length;
}

static int Create(const SpringbokOption* options, int32_t count, uint64_t seed, void** env) {
  long length = 8;
  for (int32_t i = 0; i < count; ++i) {
    if (strcmp(options[i].name, "length") == 0) length = strtol(options[i].value, NULL, 10);
  }
  if (length < 2 || length > 1000) {
    error = "a corridor's length must be from 2 to 1000";
    return SPRINGBOK_BAD_INPUT;
  }
  Corridor* corridor = *env = malloc(sizeof(Corridor));
  if (corridor == NULL) {
    error = "there is no memory for a corridor";
    return SPRINGBOK_FAILED;
  }
  *corridor = (Corridor){.random = seed, .length = (int)length};
  return SPRINGBOK_OK;
}

static const SpringbokSpec* Spec(void* env) {
  (void)env;
  return &kSpec;
}

static int Reset(void* env, void* const* frames) {
  Corridor* corridor = env;
  corridor->position = Below(corridor, corridor->length);
  corridor->goal =
      (corridor->position + 1 + Below(corridor, corridor->length - 1)) % corridor->length;
  corridor->steps = 0;
  Observe(corridor, frames);
  return SPRINGBOK_OK;
}

static int Step(void* env, const int32_t* choices, const float* values, void* const* frames,
                SpringbokStep* result) {
  (void)values;
  Corridor* corridor = env;
  corridor->position += choices[0] == 0 ? -1 : 1;
  *result = (SpringbokStep){.outcome = SPRINGBOK_RUNNING};
  if (corridor->position == corridor->goal) {
    *result = (SpringbokStep){.reward = 1, .outcome = SPRINGBOK_TERMINATED};
  } else if (++corridor->steps == 2 * corridor->length) {
    result->outcome = SPRINGBOK_TRUNCATED;
  }
  Observe(corridor, frames);
  return SPRINGBOK_OK;
}

static const char* LastError(void) { return error; }

const SpringbokEnvApi* springbok_env_api(void) {
  static const SpringbokEnvApi kApi = {
      SPRINGBOK_ENV_API_VERSION, Create, free, Spec, Reset, Step, LastError};
  return &kApi;
}
