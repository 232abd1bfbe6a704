add_library(springbok_proto STATIC event.proto wire.proto block_codec.cc column_checks.cc
                                   spec_codec.cc)
protobuf_generate(TARGET springbok_proto IMPORT_DIRS "${PROJECT_SOURCE_DIR}"
                  PROTOC_OUT_DIR "${PROJECT_BINARY_DIR}")
target_link_libraries(springbok_proto PUBLIC springbok_common protobuf::libprotobuf
                                      PRIVATE lz4::lz4)
set_target_properties(springbok_proto PROPERTIES UNITY_BUILD OFF)
