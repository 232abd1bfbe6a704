add_library(springbok_envs STATIC atari/names.cc cartpole.cc catch.cc environment.cc plugin.cc
                                  registry.cc)
target_link_libraries(springbok_envs PUBLIC springbok_common PRIVATE ${CMAKE_DL_LIBS})

# All of Atari that does not need the emulator.
add_library(springbok_atari_game STATIC atari/game.cc atari/preprocess.cc)
target_link_libraries(springbok_atari_game PUBLIC hwy::hwy)

# ALE is GPL-2.0, so this module alone links it.
if(SPRINGBOK_ATARI)
  find_package(ale CONFIG REQUIRED)
  add_library(springbok_atari MODULE atari/ale_emulator.cc atari/module.cc)
  target_link_libraries(springbok_atari PRIVATE springbok_atari_game ale::ale-lib)
  add_dependencies(springbok_envs springbok_atari)
endif()
