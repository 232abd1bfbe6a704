add_library(springbok_results STATIC chart.cc curve.cc evaluation.cc export.cc gif.cc history.cc
                                     recorder.cc report.cc evals.cc)
target_link_libraries(springbok_results PUBLIC springbok_envs springbok_store
                      PRIVATE Boost::headers GIF::GIF nlohmann_json::nlohmann_json)
