add_library(springbok_learner STATIC batcher.cc board.cc checkpoint.cc council.cc credits.cc
            dispatcher.cc group.cc http.cc inbox.cc inference.cc intake.cc learner.cc
            meeting.cc metrics.cc query_queue.cc rendezvous.cc ring.cc run_directory.cc safetensors.cc
            scoreboard.cc sizing.cc task_numbers.cc torchrun_store.cc trainer.cc updater.cc)
target_link_libraries(springbok_learner PUBLIC springbok_model springbok_proto
                      PRIVATE absl::crc32c Boost::headers nlohmann_json::nlohmann_json)
