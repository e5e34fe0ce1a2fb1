cmake_minimum_required(VERSION 3.22)
project(Ranvier VERSION 0.1.0 LANGUAGES C CXX)

option(SNN_CUDA "Build the CUDA back end if nvcc is found" ON)
option(SNN_MPI "Build the module for training on several ranks if MPI is found" ON)
option(SNN_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SNN_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(SNN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SNN_FUZZ "Build the fuzzers; needs Clang and SNN_SANITIZE" OFF)
option(SNN_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)

# Each folder depends only on those before it.
foreach(folder core neurons cpu cuda mpi layers hdf5 datasets sim train io analysis viz library
               apps packaging)
  add_subdirectory(${folder})
endforeach()

if(SKBUILD)
  add_subdirectory(python)
endif()
if(SNN_EXAMPLES)
  add_subdirectory(examples)
endif()
if(SNN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
