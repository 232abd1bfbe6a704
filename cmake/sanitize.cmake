set(SPRINGBOK_SANITIZE "" CACHE STRING "What to give -fsanitize: address,undefined or thread")
if(SPRINGBOK_SANITIZE)
  add_compile_options(
    "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:UNSANITIZED>>>:-fsanitize=${SPRINGBOK_SANITIZE};-g1;-O1;-Wno-tsan>")
  add_link_options(-fsanitize=${SPRINGBOK_SANITIZE})
endif()

# The thread sanitizer cannot see OpenMP's barriers, and the games have no threads of ours.
function(springbok_skip_thread_sanitizer)
  if(SPRINGBOK_SANITIZE STREQUAL "thread")
    set_target_properties(${ARGN} PROPERTIES UNSANITIZED ON)
  endif()
endfunction()
