add_library(springbok_learner STATIC batcher.cc board.cc checkpoint.cc credits.cc inbox.cc
            inference.cc intake.cc learner.cc metrics.cc query_queue.cc run_directory.cc
            safetensors.cc scoreboard.cc sizing.cc updater.cc)
target_link_libraries(springbok_learner PUBLIC springbok_model springbok_proto
                      PRIVATE absl::crc32c nlohmann_json::nlohmann_json)
