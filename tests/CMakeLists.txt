find_package(GTest REQUIRED)
include(GoogleTest)

# Full optimization would double the time that the tests take to compile.
add_compile_options($<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>)

add_library(snn_test_support STATIC support/files.cpp)
target_link_libraries(snn_test_support PUBLIC snn_core GTest::gtest GTest::gmock)
target_compile_definitions(snn_test_support PRIVATE SNN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# snn_test(NAME [SOURCES others...] LINK targets...) makes the program NAME_tests of the folder's
# sources. CTest runs it whole, because some suites find their cases when they start.
function(snn_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources} ${ARG_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${ARG_LINK} snn_test_support GTest::gtest_main fmt::fmt)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

foreach(folder datasets config storage engine analysis fit viz apps fuzz)
  add_subdirectory(${folder})
endforeach()
