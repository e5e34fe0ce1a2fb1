snn_library(train EXCLUDE distributed/mpi/ LINK snn_viz PRIVATE OpenMP::OpenMP_CXX)
add_subdirectory(distributed/mpi)

string(REPLACE GNU GCC compiler ${CMAKE_CXX_COMPILER_ID})
set(build "$<CONFIG>, by ${compiler} ${CMAKE_CXX_COMPILER_VERSION} for ${CMAKE_SYSTEM_PROCESSOR}")
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS "SNN_BUILD=\"${build}\"")
