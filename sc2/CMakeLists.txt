find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(SC2_SCHEMA "" CACHE PATH "Blizzard's s2clientprotocol package, or its wheel; else pip fetches it")
set(schema "${SC2_SCHEMA}")
if(NOT schema)
  set(schema "${CMAKE_CURRENT_BINARY_DIR}/schema")
  if(NOT EXISTS "${schema}/s2clientprotocol")
    execute_process(COMMAND "${Python3_EXECUTABLE}" -m pip install -q --no-deps --target "${schema}"
                            -r "${CMAKE_CURRENT_SOURCE_DIR}/requirements.txt"
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
endif()

set(protos common data debug error query raw sc2api score spatial ui)
list(TRANSFORM protos REPLACE ".+" "${PROJECT_BINARY_DIR}/s2clientprotocol/\\0.pb.cc"
     OUTPUT_VARIABLE generated)
list(TRANSFORM generated REPLACE "cc$" "h" OUTPUT_VARIABLE headers)
list(TRANSFORM protos REPLACE ".+" "s2clientprotocol/\\0.proto")
add_custom_command(
  OUTPUT ${generated} ${headers}
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/extract_schema.py" "${schema}" schema.pb
  COMMAND protobuf::protoc --descriptor_set_in=schema.pb "--cpp_out=lite:${PROJECT_BINARY_DIR}"
          ${protos}
  DEPENDS extract_schema.py requirements.txt VERBATIM)
# One file, because protobuf's headers take longer to compile than any of the ten.
list(TRANSFORM generated REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes})
file(CONFIGURE OUTPUT schema.cc CONTENT "${includes}")
add_library(sc2_schema STATIC "${CMAKE_CURRENT_BINARY_DIR}/schema.cc" ${headers})
set_target_properties(sc2_schema PROPERTIES UNITY_BUILD OFF)
target_compile_options(sc2_schema PRIVATE -O2 -w)
target_link_libraries(sc2_schema PUBLIC protobuf::libprotobuf)

add_library(springbok_sc2 STATIC battle.cc client.cc commands.cc duel.cc features.cc game.cc
                                 game_process.cc install.cc participant.cc probe.cc scenarios.cc
                                 session.cc smac.cc smac_maps.cc websocket.cc)
target_link_libraries(springbok_sc2 PUBLIC springbok_envs sc2_schema PRIVATE Boost::headers)
