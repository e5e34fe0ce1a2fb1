# Enables the language CUDA, if it is wanted and there is a compiler for it.

set(SNN_CUDA_ARCHITECTURE "" CACHE STRING
    "Compute capabilities such as 90 or \"80;90\", all, or ptx. Default: this machine's GPU, or 80.")

execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                OUTPUT_VARIABLE capability ERROR_QUIET)
if(SNN_NATIVE AND NOT capability MATCHES "^[0-9]" AND NOT EXISTS /dev/nvidiactl)
  message(STATUS "Ranvier: building for the CPU only (SNN_NATIVE is on, and there is no GPU)")
  return()
endif()

if(SNN_CUDA)
  find_program(SNN_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
  if(SNN_NVCC AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${SNN_NVCC} CACHE FILEPATH "CUDA compiler")
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT SNN_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "Ranvier: building for the CPU only (SNN_CUDA is off, or nvcc was not found)")
  return()
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE about)
if(NOT about MATCHES "release ([0-9.]+)" OR CMAKE_MATCH_1 VERSION_LESS 12)
  message(WARNING "Ranvier: building for the CPU only (${CMAKE_CUDA_COMPILER} is older than CUDA 12)")
  return()
endif()

set(toolkit_version ${CMAKE_MATCH_1})

include(${CMAKE_CURRENT_LIST_DIR}/Architectures.cmake)
enable_language(CUDA)
message(STATUS "Ranvier: building the CUDA back end with ${code_in_words}")

# CMake learned this flag in 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
set(snn_has_cuda ON)
