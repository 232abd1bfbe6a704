add_library(springbok_levels STATIC registry.cc suites.cc)
target_link_libraries(springbok_levels PUBLIC springbok_envs PRIVATE springbok_sc2)
