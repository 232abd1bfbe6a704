find_package(benchmark CONFIG REQUIRED)

add_executable(kernels_bench kernels_bench.cc)
target_link_libraries(kernels_bench PRIVATE springbok_model springbok_workloads benchmark::benchmark)

add_executable(dmlab_bench dmlab_bench.cc)
target_link_libraries(dmlab_bench PRIVATE springbok_levels)
add_dependencies(dmlab_bench springbok_dmlab_rehearsal)

add_executable(gym_bench gym_bench.cc)
target_link_libraries(gym_bench PRIVATE springbok_actors)
target_compile_definitions(gym_bench PRIVATE SPRINGBOK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(intake_bench intake_bench.cc)
target_link_libraries(intake_bench PRIVATE springbok_actors springbok_learner springbok_levels
                                           nlohmann_json::nlohmann_json)

add_executable(sc2_bench sc2_bench.cc)
target_link_libraries(sc2_bench PRIVATE springbok_sc2)
