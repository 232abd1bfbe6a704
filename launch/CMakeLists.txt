add_library(springbok_launch STATIC child.cc csv.cc lines.cc outbox.cc placement.cc ranks.cc
                                    remote.cc supervisor.cc workers_file.cc workers_plan.cc)
target_link_libraries(springbok_launch PUBLIC springbok_config springbok_learner
                                       PRIVATE Boost::headers)
