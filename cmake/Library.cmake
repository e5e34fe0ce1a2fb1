# The library that users link: every folder's code, behind the headers in include/.
set(parts ${snn_folders})
list(REMOVE_ITEM parts cuda)
list(TRANSFORM parts PREPEND snn_)

add_library(ranvier SHARED)
add_library(Ranvier::ranvier ALIAS ranvier)
foreach(part IN LISTS parts)
  target_sources(ranvier PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()
target_link_libraries(ranvier PRIVATE ${parts})
target_include_directories(ranvier PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(ranvier SYSTEM INTERFACE $<BUILD_INTERFACE:${snn_generated_include}>)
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
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/symbols.map)
set_target_properties(ranvier PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/symbols.map)

add_custom_target(snn_folder_order VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFOLDERS=${snn_folders}"
          -P ${CMAKE_CURRENT_LIST_DIR}/FolderOrder.cmake)
add_dependencies(ranvier snn_folder_order)
