# Those with LibTorch's headers come last: a file compiled after one would get its LOG, not Abseil's.
add_library(springbok_learner STATIC batcher.cc board.cc checkpoint.cc council.cc credits.cc
            dealer.cc dispatcher.cc folder_lock.cc http.cc inbox.cc intake.cc learner.cc logs.cc
            meeting.cc metrics.cc query_queue.cc rendezvous.cc ring.cc run_directory.cc
            safetensors.cc scoreboard.cc sizing.cc starts.cc task_numbers.cc trainer.cc
            group.cc inference.cc torchrun_store.cc updater.cc)
target_link_libraries(springbok_learner PUBLIC springbok_model springbok_proto absl::synchronization
                      PRIVATE absl::crc32c Boost::headers nlohmann_json::nlohmann_json)
