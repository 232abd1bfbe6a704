# A tree that can be moved: the program finds all else from its own path.
include(CMakePackageConfigHelpers)

install(TARGETS springbok RUNTIME DESTINATION bin)
install(TARGETS springbok_dmlab_rehearsal RUNTIME DESTINATION lib)
if(SPRINGBOK_ATARI)
  install(TARGETS springbok_atari LIBRARY DESTINATION lib)
endif()
install(DIRECTORY configs examples python DESTINATION share/springbok PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs/ DESTINATION share/doc/springbok)
install(FILES LICENSE DESTINATION share/doc/springbok)
install(CODE [[
  set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/bash-completion/completions")
  file(MAKE_DIRECTORY "${folder}")
  execute_process(COMMAND "$<TARGET_FILE:springbok>" completion bash
                  OUTPUT_FILE "${folder}/springbok" COMMAND_ERROR_IS_FATAL ANY)]])

add_library(env INTERFACE)
target_include_directories(env INTERFACE $<INSTALL_INTERFACE:include>)
install(FILES envs/springbok_env.h DESTINATION include)
install(TARGETS env EXPORT Springbok)
install(EXPORT Springbok NAMESPACE Springbok:: FILE SpringbokConfig.cmake
        DESTINATION lib/cmake/Springbok)
write_basic_package_version_file(SpringbokConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES "${PROJECT_BINARY_DIR}/SpringbokConfigVersion.cmake" DESTINATION lib/cmake/Springbok)

install(CODE "set(torch_lib_dir [[${torch_lib_dir}]])" COMPONENT libraries EXCLUDE_FROM_ALL)
install(SCRIPT cmake/bundle.cmake COMPONENT libraries EXCLUDE_FROM_ALL)

# The build folder is laid out in the same way.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/springbok")
foreach(folder configs python)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}"
       "${PROJECT_BINARY_DIR}/share/springbok/${folder}" SYMBOLIC)
endforeach()
