snn_library(train EXCLUDE distributed/mpi/ LINK snn_viz)
add_subdirectory(distributed/mpi)

string(REPLACE GNU GCC compiler ${CMAKE_CXX_COMPILER_ID})
set(build "$<CONFIG>, by ${compiler} ${CMAKE_CXX_COMPILER_VERSION} for ${CMAKE_SYSTEM_PROCESSOR}")
target_compile_definitions(snn_train PRIVATE "SNN_BUILD=\"${build}\"")
snn_optimize_less(snn_train)
