add_library(springbok_results STATIC aggregate.cc bootstrap.cc chart.cc curve.cc evals.cc
                                     evaluation.cc experiments.cc export.cc figures.cc gif.cc
                                     history.cc league_figures.cc lineage.cc match.cc recorder.cc
                                     report.cc)
target_link_libraries(springbok_results PUBLIC springbok_envs springbok_store
                      PRIVATE Boost::headers GIF::GIF nlohmann_json::nlohmann_json)
