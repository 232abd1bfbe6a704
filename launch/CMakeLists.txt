add_library(springbok_launch STATIC child.cc csv.cc lines.cc outbox.cc ranks.cc remote.cc
                                    supervisor.cc workers_file.cc)
target_link_libraries(springbok_launch PUBLIC springbok_actors springbok_learner
                                       PRIVATE Boost::headers)
