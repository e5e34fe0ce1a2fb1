# What makes the build fast: ccache, precompiled headers, and one translation unit for each folder.

find_program(SNN_CCACHE ccache)
if(SNN_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # These let ccache work with precompiled headers, and share results between build folders. Python
  # sets a locale for pip's build, which would otherwise find none of them.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_BINARY_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime,locale
      ${SNN_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

set(snn_usual_headers <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <numeric>
    <optional> <set> <span> <string> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)

# snn_header_set(NAME HEADERS headers... LINK targets...) precompiles headers for several targets,
# which must link the same targets.
function(snn_header_set name)
  cmake_parse_arguments(ARG "" "" "HEADERS;LINK" ${ARGN})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
  target_precompile_headers(${name} PRIVATE ${snn_usual_headers} ${ARG_HEADERS})
endfunction()

# Compiles the sources of each of a target's folders as one unit, so that the templates which they
# share are instantiated once. Names in their anonymous namespaces must therefore differ.
function(snn_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    string(MAKE_C_IDENTIFIER "${target}/${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SNN_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC would take each source for a header, whose anonymous types could differ between units.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endfunction()

# For code that no loop over events or neurons runs in: full optimization takes twice as long.
function(snn_optimize_less target)
  target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>)
endfunction()

snn_header_set(snn_library_headers LINK fmt::fmt OpenMP::OpenMP_CXX)
