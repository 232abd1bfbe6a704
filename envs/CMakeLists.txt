add_library(springbok_envs STATIC atari/names.cc atari/roms.cc cartpole.cc catch.cc connect_four.cc
            dmlab/game.cc dmlab/install.cc dmlab/level_cache.cc dmlab/levels.cc dmlab/library.cc
            dmlab/rehearsal.cc environment.cc gym/host.cc gym/slots.cc gym/vector.cc lookup.cc
            losses.cc own_options.cc timeouts.cc plugin.cc plugin_batch.cc plugin_library.cc
            plugin_seats.cc python.cc reach.cc seated_game.cc tmaze.cc vector_adapter.cc
            vector_environment.cc wrappers.cc)
target_link_libraries(springbok_envs PUBLIC springbok_common 
                      PRIVATE absl::crc32c nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

add_executable(springbok_dmlab_rehearsal dmlab/rehearsal_main.cc)
target_link_libraries(springbok_dmlab_rehearsal PRIVATE springbok_envs)
set_target_properties(springbok_dmlab_rehearsal PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

# All of Atari that does not need the emulator.
add_library(springbok_atari_game STATIC atari/game.cc atari/preprocess.cc)
target_link_libraries(springbok_atari_game PUBLIC hwy::hwy)
set_target_properties(springbok_atari_game PROPERTIES UNITY_BUILD OFF)

# ALE is GPL-2.0, so this module alone links it.
if(SPRINGBOK_ATARI)
  find_package(ale CONFIG REQUIRED)
  add_library(springbok_atari MODULE atari/ale_emulator.cc atari/module.cc)
  target_link_libraries(springbok_atari PRIVATE springbok_atari_game ale::ale-lib)
  add_dependencies(springbok_envs springbok_atari)
endif()
