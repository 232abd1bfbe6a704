# A tree that can be moved: the program finds all else from its own path.
include(CMakePackageConfigHelpers)

install(TARGETS springbok RUNTIME DESTINATION bin)
install(TARGETS springbok_dmlab_rehearsal RUNTIME DESTINATION lib)
if(SPRINGBOK_ATARI)
  install(TARGETS springbok_atari LIBRARY DESTINATION lib)
  # ALE links SDL2, which today is often a thin layer that opens SDL3.
  find_library(SDL3_LIBRARY libSDL3.so.0)
  if(SDL3_LIBRARY)
    set(opened_by_atari "${SDL3_LIBRARY}")
  endif()
endif()
if(TORCH_CUDA_LIBRARY)
  install(TARGETS springbok_gpu LIBRARY DESTINATION lib)
endif()
install(DIRECTORY configs examples python DESTINATION share/springbok PATTERN __pycache__ EXCLUDE
        PATTERN build EXCLUDE PATTERN *.egg-info EXCLUDE)
install(DIRECTORY docs/ DESTINATION share/doc/springbok)
install(FILES LICENSE DESTINATION share/doc/springbok)
install(CODE [[
  set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/bash-completion/completions")
  file(MAKE_DIRECTORY "${folder}")
  execute_process(COMMAND "$<TARGET_FILE:springbok>" completion bash
                  OUTPUT_FILE "${folder}/springbok" COMMAND_ERROR_IS_FATAL ANY)]]
        COMPONENT completion)

add_library(env INTERFACE)
target_include_directories(env INTERFACE $<INSTALL_INTERFACE:include>)
install(FILES envs/springbok_env.h DESTINATION include)
install(TARGETS env EXPORT Springbok)
install(EXPORT Springbok NAMESPACE Springbok:: FILE SpringbokConfig.cmake
        DESTINATION lib/cmake/Springbok)
write_basic_package_version_file(SpringbokConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES "${PROJECT_BINARY_DIR}/SpringbokConfigVersion.cmake" DESTINATION lib/cmake/Springbok)

foreach(component libraries wheel)
  install(CODE "set(torch_lib_dir [[${torch_lib_dir}]])
                set(opened_by_atari [[${opened_by_atari}]])
                set(strip [[${CMAKE_STRIP}]])" COMPONENT ${component} EXCLUDE_FROM_ALL)
  install(SCRIPT cmake/bundle.cmake COMPONENT ${component} EXCLUDE_FROM_ALL)
endforeach()

# The build folder is laid out in the same way.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/springbok")
foreach(folder configs python)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}"
       "${PROJECT_BINARY_DIR}/share/springbok/${folder}" SYMBOLIC)
endforeach()
