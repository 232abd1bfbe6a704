/* The corridor of corridor.c behind the batched functions: one call steps all of an actor's games,
 * whose state lies in arrays. */
#include <springbok_env.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int count, length;
  uint64_t* random;
  int *position, *goal, *steps;
} Corridors;

static _Thread_local const char* error = "";

static const int32_t kShape[] = {2};
static const SpringbokObservationSpec kObservation = {
    .name = "places", .kind = SPRINGBOK_VECTOR, .rank = 1, .shape = kShape, .stack = 1};
static const SpringbokHeadSpec kHead = {
    .name = "direction", .kind = SPRINGBOK_CATEGORICAL, .size = 2};
static const SpringbokSpec kSpec = {1, &kObservation, 1, &kHead};

static int Below(uint64_t* random, int count) {
  *random = *random * 6364136223846793005U + 1442695040888963407U;
  return (int)((*random >> 33) % count);
}

static void Observe(const Corridors* all, int game, const SpringbokFrames* frames) {
  if (frames == NULL) return;
  float* places = (float*)((char*)frames[0].first + game * frames[0].stride);
  places[0] = (float)all->position[game] / (float)all->length;
  places[1] = (float)all->goal[game] / (float)all->length;
}

static void Destroy(void* batch) {
  Corridors* all = batch;
  free(all->random);
  free(all->position);
  free(all->goal);
  free(all->steps);
  free(all);
}

static int Create(const SpringbokOption* options, int32_t option_count, const uint64_t* seeds,
                  int32_t count, void** batch) {
  long length = 8;
  for (int32_t i = 0; i < option_count; ++i) {
    if (strcmp(options[i].name, "length") == 0) length = strtol(options[i].value, NULL, 10);
  }
  error = "a corridor's length must be from 2 to 1000";
  if (length < 2 || length > 1000) return SPRINGBOK_BAD_INPUT;
  error = "there is no memory for the corridors";
  Corridors* all = *batch = malloc(sizeof(Corridors));
  if (all == NULL) return SPRINGBOK_FAILED;
  *all = (Corridors){.count = count,
                     .length = (int)length,
                     .random = calloc(count, sizeof(uint64_t)),
                     .position = calloc(count, sizeof(int)),
                     .goal = calloc(count, sizeof(int)),
                     .steps = calloc(count, sizeof(int))};
  if (!all->random || !all->position || !all->goal || !all->steps) {
    Destroy(all);
    return SPRINGBOK_FAILED;
  }
  memcpy(all->random, seeds, count * sizeof(uint64_t));
  return SPRINGBOK_OK;
}

static const SpringbokSpec* Spec(void* batch) {
  (void)batch;
  return &kSpec;
}

static int Reset(void* batch, int32_t game, const SpringbokFrames* frames) {
  Corridors* all = batch;
  all->position[game] = Below(&all->random[game], all->length);
  all->goal[game] =
      (all->position[game] + 1 + Below(&all->random[game], all->length - 1)) % all->length;
  all->steps[game] = 0;
  Observe(all, game, frames);
  return SPRINGBOK_OK;
}

static int Step(void* batch, const int32_t* choices, const float* values,
                const SpringbokFrames* frames, float* rewards, int32_t* outcomes) {
  (void)values;
  Corridors* all = batch;
  for (int game = 0; game < all->count; ++game) {
    all->position[game] += choices[game] == 0 ? -1 : 1;
    if (all->position[game] == all->goal[game]) {
      rewards[game] = 1;
      outcomes[game] = SPRINGBOK_TERMINATED;
    } else if (++all->steps[game] == 2 * all->length) {
      outcomes[game] = SPRINGBOK_TRUNCATED;
    }
    Observe(all, game, frames);
  }
  return SPRINGBOK_OK;
}

static const char* LastError(void) { return error; }

const SpringbokBatchApi* springbok_batch_api(void) {
  static const SpringbokBatchApi kApi = {
      SPRINGBOK_ENV_API_VERSION, Create, Destroy, Spec, Reset, Step, LastError, NULL};
  return &kApi;
}
