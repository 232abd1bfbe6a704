# Files with LibTorch's headers come last: a file compiled after one would get its LOG, not Abseil's.
add_library(springbok_learner STATIC
            checkpointer.cc evaluations.cc learner.cc progress_line.cc reporter.cc sizing.cc
            trainer.cc
            batching/batch_feed.cc batching/batcher.cc batching/epoch.cc
            batching/replay_buffer.cc batching/unroll_queue.cc batching/update_schedule.cc
            intake/actor_ids.cc intake/actor_registry.cc intake/credits.cc intake/dispatcher.cc
            intake/intake.cc intake/level_balancer.cc intake/query_queue.cc intake/run_statistics.cc
            intake/weight_store.cc intake/http.cc
            league/keeper.cc league/league.cc league/ratings.cc
            sync/coordinator.cc sync/meeting.cc sync/rendezvous.cc sync/ring.cc
            intake/inference.cc sync/group.cc sync/torchrun_store.cc
            update/device_update.cc update/ppo_epochs.cc update/updater.cc)
target_link_libraries(springbok_learner PUBLIC springbok_proto springbok_store
                      PRIVATE Boost::headers nlohmann_json::nlohmann_json)
