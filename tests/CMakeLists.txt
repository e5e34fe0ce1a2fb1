find_package(GTest REQUIRED)
include(GoogleTest)

# Optimizing the tests would take longer than running them.
add_compile_options($<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O0>)

add_library(snn_test_support STATIC support/files.cpp)
target_link_libraries(snn_test_support PUBLIC snn_core GTest::gtest GTest::gmock)
target_compile_definitions(snn_test_support PRIVATE SNN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

snn_header_set(snn_test_headers HEADERS <fstream> <gmock/gmock.h> LINK fmt::fmt GTest::gmock OpenMP::OpenMP_CXX)
# A precompiled header serves only code with the same flags, and CMake would give programs -fPIE.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fPIC>)

# snn_test(NAME [SOURCES others...] LINK targets...) makes the program NAME_tests of the folder's
# sources. CTest runs it whole, because some suites find their cases when they start. The sources
# are compiled as one unit, so each has a namespace of its own name.
function(snn_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources} ${ARG_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${ARG_LINK} snn_test_support GTest::gtest_main fmt::fmt
                                              OpenMP::OpenMP_CXX)
  target_precompile_headers(${name}_tests REUSE_FROM snn_test_headers)
  snn_compile_by_folder(${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

foreach(folder datasets config storage engine analysis fit embedded viz apps fuzz)
  add_subdirectory(${folder})
endforeach()
