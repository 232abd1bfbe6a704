find_package(GTest CONFIG REQUIRED)

# The tests spend their time in the libraries, and compile much faster like this.
add_compile_options(-O0)

# Every kernel back end that this build can run.
add_library(test_backends STATIC support/backends.cc support/cuda_shim.cc support/shim_kernels.cc
                                 support/tensor_core_shim.cc)
target_link_libraries(test_backends PUBLIC springbok_kernels GTest::gtest)
set_source_files_properties(support/cuda_shim.cc support/shim_kernels.cc support/tensor_core_shim.cc
                            PROPERTIES COMPILE_OPTIONS "-O2;-fno-strict-aliasing")
if(SPRINGBOK_HAS_NVCC)
  target_link_libraries(test_backends PRIVATE springbok_cuda)
endif()

add_library(test_pipeline STATIC support/pipeline.cc support/reference_residual.cc
                                 support/scripted_environment.cc)
target_link_libraries(test_pipeline PUBLIC springbok_actors springbok_learner test_backends)

function(springbok_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gmock_main)
  target_compile_definitions(${name} PRIVATE SPRINGBOK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

springbok_test(reference_test SOURCES reference_test.cc
               LIBRARIES test_backends nlohmann_json::nlohmann_json)
springbok_test(kernels_test SOURCES convolution_test.cc embedding_test.cc input_test.cc
                                    loss_test.cc mlp_test.cc optimizer_test.cc surrogate_test.cc
                                    workloads_test.cc
               LIBRARIES test_backends springbok_workloads)
springbok_test(envs_test SOURCES atari_game_test.cc dmlab_test.cc environment_test.cc
                                 vector_test.cc
               LIBRARIES springbok_levels springbok_atari_game)
springbok_test(model_test SOURCES alignment_test.cc check_test.cc collectives_test.cc entity_test.cc
                                  fused_network_test.cc gaussian_test.cc gradient_test.cc
                                  graph_test.cc group_test.cc inference_test.cc model_test.cc
                                  ppo_test.cc residual_test.cc script_test.cc support/activations.cc
                                  support/reference_agent.cc
               LIBRARIES test_pipeline springbok_check)
springbok_test(actor_test SOURCES gym_rollout_test.cc sampler_test.cc seat_rollout_test.cc
               LIBRARIES springbok_actors)
springbok_test(system_test SOURCES checkpoint_test.cc common_test.cc curve_test.cc flags_test.cc
                                   fuzz/targets.cc fuzz_test.cc launch_test.cc
                                   inherit_test.cc run_directory_test.cc suite_test.cc unroll_test.cc
               LIBRARIES test_pipeline springbok_app)
springbok_test(learner_test SOURCES batching_test.cc coordinator_test.cc dispatcher_test.cc
                                    epoch_test.cc evaluation_log_test.cc intake_test.cc
                                    league_test.cc level_balancer_test.cc metrics_test.cc
                                    schedule_test.cc trainer_test.cc
               LIBRARIES springbok_actors springbok_learner nlohmann_json::nlohmann_json)
springbok_test(config_test SOURCES settings_table_test.cc unused_flags_test.cc
               LIBRARIES springbok_config)
springbok_test(events_test SOURCES events_test.cc LIBRARIES springbok_launch)
springbok_test(sc2_test SOURCES sc2_game_test.cc sc2_recordings_test.cc
               LIBRARIES springbok_app springbok_sc2 nlohmann_json::nlohmann_json)

add_library(noisy_plugin MODULE support/noisy_plugin.cc)
set_target_properties(noisy_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_subdirectory(dmlab)
add_subdirectory(sc2)
add_dependencies(sc2_test sc2_stand_in)
add_dependencies(envs_test dmlab_stand_ins springbok_dmlab_rehearsal)
if(SPRINGBOK_ATARI)
  target_sources(envs_test PRIVATE ale_test.cc)
endif()

# For the mock actor.
add_custom_command(OUTPUT "${PROJECT_BINARY_DIR}/wire.desc"
                   COMMAND protobuf::protoc "--descriptor_set_out=${PROJECT_BINARY_DIR}/wire.desc"
                           proto/wire.proto
                   WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                   DEPENDS "${PROJECT_SOURCE_DIR}/proto/wire.proto" VERBATIM)
add_custom_target(wire_descriptor ALL DEPENDS "${PROJECT_BINARY_DIR}/wire.desc")

# scripts/fuzz links this. Here it is only compiled, and linted.
add_library(fuzz_entry OBJECT fuzz/main.cc)
