/* The C interface between Springbok and an environment in a shared library. The library exports
 * springbok_env_api, springbok_batch_api or both; or for a game of several players,
 * springbok_seats_api. One thread at a time drives an instance, but instances may be created and
 * driven on several threads at once. No exception may cross this interface. */
#ifndef SPRINGBOK_ENV_H_
#define SPRINGBOK_ENV_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPRINGBOK_ENV_API_VERSION 1

/* Results. After any but the first, last_error gives one sentence for the user. */
#define SPRINGBOK_OK 0
#define SPRINGBOK_FAILED 1
#define SPRINGBOK_BAD_INPUT 2

/* Kinds of observation. */
#define SPRINGBOK_IMAGE 1  /* uint8 [height, width, channels] */
#define SPRINGBOK_VECTOR 2 /* float32 [size] */
#define SPRINGBOK_TOKENS 3 /* int32 [length]; the first 0 ends them */
#define SPRINGBOK_ENTITIES \
  4                      /* float32 [rows, features]; feature 0 is a type, or 0 in an empty row */
#define SPRINGBOK_MASK 5 /* uint8 [choices]; non-zero allows the choice */

/* Kinds of action head. */
#define SPRINGBOK_CATEGORICAL 1
#define SPRINGBOK_GAUSSIAN 2

/* Outcomes of a step. A truncated episode was cut short, so its value is bootstrapped. */
#define SPRINGBOK_RUNNING 0
#define SPRINGBOK_TERMINATED 1
#define SPRINGBOK_TRUNCATED 2

typedef struct SpringbokObservationSpec {
  const char* name;
  int32_t kind;
  int32_t rank;
  const int32_t* shape; /* Of one frame. */
  int32_t stack;        /* The policy sees this many of the latest frames; Springbok keeps them. */
  int32_t vocabulary;   /* Tokens, or entities' types, are below this. 0 for the other kinds. */
} SpringbokObservationSpec;

typedef struct SpringbokHeadSpec {
  const char* name;
  int32_t kind;
  int32_t size;
  const char* mask;         /* The mask observation that limits the choices, or NULL. */
  int32_t used_with_count;  /* 0: the head is always used. */
  const int32_t* used_with; /* The choices of the first head with which this one is used. */
} SpringbokHeadSpec;

typedef struct SpringbokSpec {
  int32_t observation_count;
  const SpringbokObservationSpec* observations;
  int32_t head_count;
  const SpringbokHeadSpec* heads;
} SpringbokSpec;

typedef struct SpringbokOption {
  const char* name;
  const char* value;
} SpringbokOption;

typedef struct SpringbokStep {
  float reward;
  int32_t outcome;
  /* The episode ended for learning only, as when a life is lost: reset goes on with this game. */
  int32_t game_continues;
} SpringbokStep;

/* `frames` has a pointer for each observation, where one frame is to be written. It is NULL when
 * no observation is wanted. */
typedef struct SpringbokEnvApi {
  uint32_t version; /* The SPRINGBOK_ENV_API_VERSION that the library was built with. */
  /* Options that the library does not know are ignored. `seed` decides all episodes. */
  int (*create)(const SpringbokOption* options, int32_t option_count, uint64_t seed, void** env);
  void (*destroy)(void* env);
  /* Valid until destroy. */
  const SpringbokSpec* (*spec)(void* env);
  int (*reset)(void* env, void* const* frames);
  /* `choices` has an entry for each head, -1 if it is Gaussian or unused. `values` holds those of
   * all Gaussian heads. When the episode ends, `frames` gets its last observation. */
  int (*step)(void* env, const int32_t* choices, const float* values, void* const* frames,
              SpringbokStep* result);
  /* Of the last failed call on this thread. */
  const char* (*last_error)(void);
} SpringbokEnvApi;

__attribute__((visibility("default"))) const SpringbokEnvApi* springbok_env_api(void);

/* A library may also export this, for --record. It returns height x width RGB pixels, which are
 * valid until the next call on `env`, or NULL. */
__attribute__((visibility("default"))) const uint8_t* springbok_env_picture(void* env,
                                                                            int32_t* height,
                                                                            int32_t* width);

/* Where one observation's frames go: that of game i is at (char*)first + i * stride. */
typedef struct SpringbokFrames {
  void* first;
  int64_t stride;
} SpringbokFrames;

/* Many games in one instance, which one call steps. This is used if it is there, but for a run of
 * several levels, which prefers the other. All is as in SpringbokEnvApi unless it says otherwise.
 * `frames` has an entry for each observation, or is NULL. */
typedef struct SpringbokBatchApi {
  uint32_t version;
  /* Makes `count` games, each with its own seed. */
  int (*create)(const SpringbokOption* options, int32_t option_count, const uint64_t* seeds,
                int32_t count, void** batch);
  void (*destroy)(void* batch);
  const SpringbokSpec* (*spec)(void* batch);
  /* Begins an episode of one game, and writes only its frames. This is called at the start, after
   * each step that ends the game's episode, and when --max_episode_steps cuts it off. */
  int (*reset)(void* batch, int32_t game, const SpringbokFrames* frames);
  /* Steps every game. Each array has their entries one game after another. `rewards` and `outcomes`
   * come as 0 and SPRINGBOK_RUNNING. A game whose episode ends writes its last observation. */
  int (*step)(void* batch, const int32_t* choices, const float* values,
              const SpringbokFrames* frames, float* rewards, int32_t* outcomes);
  const char* (*last_error)(void);
  /* May be NULL. As springbok_env_picture. */
  const uint8_t* (*picture)(void* batch, int32_t game, int32_t* height, int32_t* width);
} SpringbokBatchApi;

__attribute__((visibility("default"))) const SpringbokBatchApi* springbok_batch_api(void);

/* What a call has made of one seat. The game is over when no seat acts, and that terminates the
 * episode of any that still waits. */
#define SPRINGBOK_SEAT_WAITS 0      /* It is not its turn, or it is not in the game. */
#define SPRINGBOK_SEAT_ACTS 1       /* Its frames are written, and the next step has its action. */
#define SPRINGBOK_SEAT_TERMINATED 2 /* It has left, and learns nothing from later rewards. */
#define SPRINGBOK_SEAT_TRUNCATED 3  /* It was cut off, and its frames are its last observation. */

typedef struct SpringbokTurn {
  float reward; /* Of this call alone, whoever's turn it was. */
  int32_t state;
} SpringbokTurn;

/* One game of several players. All seats have one spec, whose stacks are 1. All is as in
 * SpringbokEnvApi unless it says otherwise. `frames` has an entry for each observation, with a
 * stride from seat to seat. `turns` has one for each seat, and comes as 0 and SPRINGBOK_SEAT_WAITS.
 */
typedef struct SpringbokSeatsApi {
  uint32_t version;
  int (*create)(const SpringbokOption* options, int32_t option_count, uint64_t seed, void** game);
  void (*destroy)(void* game);
  const SpringbokSpec* (*spec)(void* game);
  int32_t (*seats)(void* game);
  /* Begins a game, whether or not the last one is over. Some seat must act. */
  int (*reset)(void* game, const SpringbokFrames* frames, SpringbokTurn* turns);
  /* `choices` and `values` have one seat's entries after another's. Only those of the seats that
   * act mean anything. */
  int (*step)(void* game, const int32_t* choices, const float* values,
              const SpringbokFrames* frames, SpringbokTurn* turns);
  const char* (*last_error)(void);
  /* May be NULL. As springbok_env_picture. */
  const uint8_t* (*picture)(void* game, int32_t* height, int32_t* width);
} SpringbokSeatsApi;

__attribute__((visibility("default"))) const SpringbokSeatsApi* springbok_seats_api(void);

#ifdef __cplusplus
}
#endif

#endif /* SPRINGBOK_ENV_H_ */
