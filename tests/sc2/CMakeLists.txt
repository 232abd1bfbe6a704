# An installation of the stand-in, laid out as the game's is.
set(install "${PROJECT_BINARY_DIR}/sc2_stand_in")
add_executable(sc2_stand_in lockstep.cc referee.cc server.cc world.cc)
target_link_libraries(sc2_stand_in PRIVATE sc2_schema Boost::headers Threads::Threads)
target_compile_options(sc2_stand_in PRIVATE -O1)
set_target_properties(sc2_stand_in PROPERTIES OUTPUT_NAME SC2_x64
                      RUNTIME_OUTPUT_DIRECTORY "${install}/Versions/Base75689")
foreach(map mini_games/BuildMarines mini_games/CollectMineralShards mini_games/CollectMineralsAndGas
            mini_games/DefeatRoaches mini_games/DefeatZerglingsAndBanelings
            mini_games/FindAndDefeatZerglings mini_games/MoveToBeacon Melee/Simple64
            SMAC_Maps/3m SMAC_Maps/2s3z SMAC_Maps/1c3s5z SMAC_Maps/MMM)
  cmake_path(GET map FILENAME name)
  file(GENERATE OUTPUT "${install}/Maps/${map}.SC2Map" CONTENT "${name}")
endforeach()

# Prints random play on one of SMAC's maps, for tests/test_smac.py.
add_executable(smac_trace smac_trace.cc)
target_link_libraries(smac_trace PRIVATE springbok_sc2 nlohmann_json::nlohmann_json)
