# Three installed packages of the stand-in, each with the function table of one version.
add_custom_target(dmlab_stand_ins ALL)
foreach(slots 28 29 31)
  set(package "${PROJECT_BINARY_DIR}/dmlab_stand_in/${slots}/deepmind_lab")
  add_library(dmlab_stand_in_${slots} MODULE stand_in.cc)
  target_compile_definitions(dmlab_stand_in_${slots} PRIVATE STAND_IN_SLOTS=${slots})
  set_target_properties(dmlab_stand_in_${slots} PROPERTIES OUTPUT_NAME dmlab_headless_sw
                        LIBRARY_OUTPUT_DIRECTORY "${package}")
  add_dependencies(dmlab_stand_ins dmlab_stand_in_${slots})
  file(MAKE_DIRECTORY "${package}/baselab")
  foreach(tool deepmind/level_generation/compile_map.sh q3map2/q3map2 bspc ../bin/zip)
    file(GENERATE OUTPUT "${package}/${tool}" CONTENT "" FILE_PERMISSIONS OWNER_READ OWNER_WRITE
         OWNER_EXECUTE)
  endforeach()
endforeach()
