add_library(springbok_store STATIC checkpoint.cc evaluation_log.cc folder_lock.cc league_files.cc
                                   logs.cc metrics.cc run_directory.cc safetensors.cc
                                   scoreboard.cc starts.cc tensorboard.cc)
target_link_libraries(springbok_store PUBLIC springbok_model absl::synchronization
                      PRIVATE absl::crc32c nlohmann_json::nlohmann_json springbok_proto)
