/* Nim for two seats, as a plug-in: take 1 to 3 of the stones, and whoever takes the last wins.
 *
 *   springbok --level_name=plugin:build/libnim.so
 *
 * To leave a multiple of 4 wins, so the first seat always can: the game starts with 21. */
#include <stdlib.h>

#include "springbok_env.h"

enum { kStones = 21, kMostTaken = 3, kSeats = 2 };

typedef struct Nim {
  int stones;
  int seat; /* Whose turn it is. */
} Nim;

static const int32_t kHeapShape[] = {kStones};
static const int32_t kMaskShape[] = {kMostTaken};
static const SpringbokObservationSpec kObservations[] = {
    {"heap", SPRINGBOK_VECTOR, 1, kHeapShape, 1, 0},
    {"can_take", SPRINGBOK_MASK, 1, kMaskShape, 1, 0}};
static const SpringbokHeadSpec kHead = {"take", SPRINGBOK_CATEGORICAL, kMostTaken, "can_take", 0,
                                        NULL};
static const SpringbokSpec kSpec = {2, kObservations, 1, &kHead};

static int create(const SpringbokOption* options, int32_t option_count, uint64_t seed,
                  void** game) {
  (void)options, (void)option_count, (void)seed;
  *game = calloc(1, sizeof(Nim));
  return *game != NULL ? SPRINGBOK_OK : SPRINGBOK_FAILED;
}

static const SpringbokSpec* spec(void* game) {
  (void)game;
  return &kSpec;
}

static int32_t seats(void* game) {
  (void)game;
  return kSeats;
}

static void ask(const Nim* nim, const SpringbokFrames* frames, SpringbokTurn* turns) {
  float* heap = (float*)((char*)frames[0].first + nim->seat * frames[0].stride);
  uint8_t* can_take = (uint8_t*)frames[1].first + nim->seat * frames[1].stride;
  for (int i = 0; i < kStones; ++i) heap[i] = i + 1 == nim->stones ? 1 : 0;
  for (int i = 0; i < kMostTaken; ++i) can_take[i] = i < nim->stones;
  turns[nim->seat].state = SPRINGBOK_SEAT_ACTS;
}

static int reset(void* game, const SpringbokFrames* frames, SpringbokTurn* turns) {
  Nim* nim = game;
  *nim = (Nim){kStones, 0};
  ask(nim, frames, turns);
  return SPRINGBOK_OK;
}

static int step(void* game, const int32_t* choices, const float* values,
                const SpringbokFrames* frames, SpringbokTurn* turns) {
  (void)values;
  Nim* nim = game;
  nim->stones -= 1 + choices[nim->seat];
  if (nim->stones == 0) {
    /* Nobody is asked to act, so the game is over. */
    turns[nim->seat].reward = 1;
    turns[1 - nim->seat].reward = -1;
  } else {
    nim->seat = 1 - nim->seat;
    ask(nim, frames, turns);
  }
  return SPRINGBOK_OK;
}

static const char* last_error(void) { return "nim ran out of memory"; }

const SpringbokSeatsApi* springbok_seats_api(void) {
  static const SpringbokSeatsApi kApi = {
      SPRINGBOK_ENV_API_VERSION, create, free, spec, seats, reset, step, last_error, NULL};
  return &kApi;
}
