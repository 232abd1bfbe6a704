add_library(springbok_config STATIC actor_counts.cc arguments.cc commands.cc compare.cc
            completion.cc conditions.cc help.cc inherit.cc level_lookup.cc resolve.cc run_facts.cc
            settings.cc stored.cc table.cc unused.cc usage.cc validate.cc values.cc)
# Of kernels/, model/ and learner/ it uses only what their headers define.
target_link_libraries(springbok_config PUBLIC springbok_levels
                      PRIVATE springbok_sc2 nlohmann_json::nlohmann_json)
# It runs once, at the start, and compiles much faster like this.
target_compile_options(springbok_config PRIVATE -O1)
