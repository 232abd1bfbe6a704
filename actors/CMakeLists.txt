add_library(springbok_actors STATIC actor.cc evaluate.cc link.cc opponents.cc players.cc
                                    remote_policy.cc rollout.cc rollout_base.cc sampler.cc
                                    seat_acting.cc seat_rollout.cc unroll_packer.cc)
target_link_libraries(springbok_actors PUBLIC springbok_envs springbok_model springbok_proto)
