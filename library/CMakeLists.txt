# The library that users link: every folder's code, behind the headers in include/.
set(parts analysis core cpu datasets download exchange fit hdf5 hdf5_file inputs layers neurons
          report sim train viz yaml)
list(TRANSFORM parts PREPEND snn_)

add_library(ranvier SHARED)
add_library(Ranvier::ranvier ALIAS ranvier)
foreach(part IN LISTS parts)
  target_sources(ranvier PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()
target_link_libraries(ranvier PRIVATE ${parts})
target_include_directories(ranvier PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(ranvier PUBLIC cxx_std_20)
target_compile_options(ranvier INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
# Programs are built again for each release. A wheel cannot hold the links that this makes.
if(NOT SKBUILD)
  set_target_properties(ranvier PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
# The older kind of search path also serves the libraries that the archive's own libraries need.
set_target_properties(ranvier PROPERTIES INSTALL_RPATH $ORIGIN/ranvier)
target_link_options(ranvier PRIVATE LINKER:--disable-new-dtags)
# It loads its modules at run time, so no link makes them dependencies.
foreach(module snn_cuda snn_mpi)
  if(TARGET ${module})
    add_dependencies(ranvier ${module})
  endif()
endforeach()
target_link_options(ranvier PRIVATE LINKER:-Bsymbolic-functions
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/symbols.map)
set_target_properties(ranvier PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/symbols.map)
