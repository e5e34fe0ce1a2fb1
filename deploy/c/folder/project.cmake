# A network exported by Ranvier: the library `snn`, whose interface is snn.h, and `example`.
# In a project of your own, use add_subdirectory() and link to snn.
cmake_minimum_required(VERSION 3.16)
project(snn LANGUAGES C CXX)

add_library(snn STATIC model.cpp)
target_include_directories(snn PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(snn PRIVATE cxx_std_17)
# Without contraction, every processor rounds as the simulator does.
target_compile_options(snn PRIVATE -ffp-contract=off -fno-math-errno -fno-exceptions -fno-rtti)
target_link_libraries(snn PUBLIC m)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  if(NOT CMAKE_BUILD_TYPE)
    target_compile_options(snn PUBLIC -O2)
  endif()
  add_executable(example example.c ${SNN_BOARD_SOURCES})
  target_link_libraries(example PRIVATE snn)
  target_link_options(example PRIVATE ${SNN_BOARD_LINK_OPTIONS})
  # The network needs no C++ library.
  set_target_properties(example PROPERTIES LINKER_LANGUAGE C)
  set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
endif()
