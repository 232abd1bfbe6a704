add_library(springbok_learner STATIC batcher.cc board.cc checkpoint.cc council.cc credits.cc
            dispatcher.cc gloo.cc group.cc http.cc inbox.cc inference.cc intake.cc learner.cc
            metrics.cc nccl.cc query_queue.cc rendezvous.cc run_directory.cc safetensors.cc
            scoreboard.cc sizing.cc task_numbers.cc trainer.cc updater.cc
            folder_lock.cc logs.cc starts.cc)
# Compiled after a file with LibTorch's headers, these would get its LOG in place of Abseil's.
set_source_files_properties(folder_lock.cc logs.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(springbok_learner PUBLIC springbok_model springbok_proto absl::synchronization
                      PRIVATE absl::crc32c Boost::headers nlohmann_json::nlohmann_json)
target_compile_definitions(springbok_learner PRIVATE USE_DISTRIBUTED USE_C10D_GLOO)
target_include_directories(springbok_learner SYSTEM PRIVATE
                           "${TORCH_INCLUDE_DIR}/torch/csrc/api/include")
foreach(header algorithm common/error context rendezvous/store transport/device)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/libtorch/gloo/${header}.h"
       CONTENT "#include \"learner/gloo_declarations.h\"\n")
endforeach()

if(TORCH_CUDA_LIBRARY)
  # A wheel's NCCL is a package beside it.
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS "${TORCH_ROOT}/../nvidia/nccl/include")
  find_library(TORCH_C10_CUDA_LIBRARY c10_cuda PATHS "${torch_lib_dir}" NO_DEFAULT_PATH REQUIRED)
  # LibTorch's header for NCCL includes those of cuBLAS, cuSOLVER and cuSPARSE.
  find_file(CUSOLVER_HEADER cusolverDn.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
  if(NCCL_INCLUDE_DIR AND CUSOLVER_HEADER)
    target_compile_definitions(springbok_learner PRIVATE USE_C10D_NCCL)
    target_include_directories(springbok_learner SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}")
    target_link_libraries(springbok_learner PRIVATE CUDA::toolkit "${TORCH_C10_CUDA_LIBRARY}")
  else()
    message(STATUS "No nccl.h or cusolverDn.h: several learners will sum their gradients through Gloo")
  endif()
endif()
