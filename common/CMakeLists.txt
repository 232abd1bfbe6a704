add_library(springbok_common STATIC background.cc batch.cc console.cc events.cc files.cc keys.cc
                                    machine.cc network.cc process.cc signals.cc socket.cc spec.cc
                                    suite.cc text.cc)
target_link_libraries(springbok_common PUBLIC absl::check absl::log absl::status absl::statusor
                      absl::str_format absl::strings cppzmq Threads::Threads
                      PRIVATE absl::log_globals absl::log_initialize absl::log_sink_registry
                      Boost::headers nlohmann_json::nlohmann_json)
