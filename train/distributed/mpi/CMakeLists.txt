# A module that the library loads only in a job of mpirun or srun, so nothing else needs MPI.
if(SNN_MPI)
  find_package(MPI COMPONENTS C QUIET)
endif()
if(NOT SNN_MPI OR NOT MPI_C_FOUND)
  message(STATUS "Ranvier: building for one process only (SNN_MPI is off, or MPI was not found)")
  return()
endif()

find_package(Threads REQUIRED)
add_library(snn_mpi MODULE group.cpp heartbeat.cpp)
target_include_directories(snn_mpi PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_compile_definitions(snn_mpi PRIVATE SNN_VERSION="${PROJECT_VERSION}" OMPI_SKIP_MPICXX
                                           MPICH_SKIP_MPICXX)
target_link_libraries(snn_mpi PRIVATE MPI::MPI_C Threads::Threads)
install(TARGETS snn_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
