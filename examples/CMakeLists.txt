# Builds with Ranvier, or by itself against an installed Ranvier:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(RanvierExamples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Ranvier REQUIRED)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
  endif()
endif()
find_package(Eigen3 REQUIRED NO_MODULE)

foreach(name custom_loss custom_neuron streaming)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Ranvier::ranvier)
endforeach()
target_link_libraries(custom_loss PRIVATE Eigen3::Eigen)

# A neuron model gets GPU code if nvcc compiles the call that registers it.
if(CMAKE_CUDA_COMPILER_LOADED)
  set_source_files_properties(custom_neuron.cpp PROPERTIES LANGUAGE CUDA)
endif()
