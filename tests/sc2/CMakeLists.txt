# An installation of the stand-in, laid out as the game's is.
set(install "${PROJECT_BINARY_DIR}/sc2_stand_in")
add_executable(sc2_stand_in referee.cc server.cc world.cc)
target_link_libraries(sc2_stand_in PRIVATE sc2_schema Boost::headers Threads::Threads)
target_compile_options(sc2_stand_in PRIVATE -O1)
set_target_properties(sc2_stand_in PROPERTIES OUTPUT_NAME SC2_x64
                      RUNTIME_OUTPUT_DIRECTORY "${install}/Versions/Base75689")
foreach(map mini_games/BuildMarines mini_games/CollectMineralShards mini_games/CollectMineralsAndGas
            mini_games/DefeatRoaches mini_games/DefeatZerglingsAndBanelings
            mini_games/FindAndDefeatZerglings mini_games/MoveToBeacon Melee/Simple64)
  cmake_path(GET map FILENAME name)
  file(GENERATE OUTPUT "${install}/Maps/${map}.SC2Map" CONTENT "${name}")
endforeach()
