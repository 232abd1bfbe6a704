add_library(springbok_app STATIC actor_role.cc arguments.cc bench.cc bench_run.cc bench_stages.cc
            completion.cc flags.cc help.cc keygen.cc learner_role.cc logdir.cc options.cc
            placement.cc result_verbs.cc sc2_probe.cc settings.cc status.cc test_mode.cc trial.cc
            upgrade.cc verbs.cc workers_plan.cc workers_role.cc)
target_link_libraries(springbok_app PUBLIC springbok_launch springbok_levels springbok_results
                      absl::flags absl::flags_reflection
                      PRIVATE absl::crc32c springbok_sc2 nlohmann_json::nlohmann_json)

add_executable(springbok main.cc)
target_compile_definitions(springbok PRIVATE SPRINGBOK_VERSION="${PROJECT_VERSION}")
target_link_libraries(springbok PRIVATE springbok_app)
add_dependencies(springbok springbok_dmlab_rehearsal)
