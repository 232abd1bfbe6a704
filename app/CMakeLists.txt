add_library(springbok_app STATIC actor_role.cc bench.cc bench_run.cc bench_stages.cc check_verb.cc
            contenders.cc evaluator.cc flag_warning.cc keygen.cc league_start.cc learner_role.cc
            logdir.cc match.cc options.cc output.cc result_verbs.cc sc2_probe.cc starting_point.cc
            status.cc sweep_verb.cc test_mode.cc tester.cc tracker.cc trial.cc verbs.cc
            workers_role.cc)
target_link_libraries(springbok_app PUBLIC springbok_actors springbok_config springbok_launch
                      springbok_levels springbok_results
                      PRIVATE absl::crc32c absl::log_globals springbok_check springbok_sc2
                      nlohmann_json::nlohmann_json)
target_compile_definitions(springbok_app PUBLIC SPRINGBOK_VERSION="${PROJECT_VERSION}")

add_executable(springbok main.cc)
target_link_libraries(springbok PRIVATE springbok_app)
add_dependencies(springbok springbok_dmlab_rehearsal)
