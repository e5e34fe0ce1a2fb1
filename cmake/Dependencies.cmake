find_package(OpenMP REQUIRED COMPONENTS CXX)

# All that is missing is named at once.
set(missing "")
macro(snn_find name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${name})
  endif()
endmacro()

snn_find(Eigen3 NO_MODULE)
snn_find(fmt)
snn_find(HDF5 COMPONENTS C)
snn_find(CLI11)
snn_find(nlohmann_json)
snn_find(ZLIB)
snn_find(GIF 5.1)
snn_find(yaml-cpp)

# For data sets.
snn_find(CURL)
snn_find(JPEG)
snn_find(LibArchive)
snn_find(OpenSSL COMPONENTS Crypto)
snn_find(PNG)
snn_find(Iconv)
snn_find(PkgConfig)
if(PkgConfig_FOUND)
  foreach(module liblz4 liblzf libzstd libutf8proc matio pugixml sndfile soxr)
    string(REGEX REPLACE "^lib" "" name ${module})
    string(TOUPPER ${name} name)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
    if(NOT ${name}_FOUND)
      list(APPEND missing ${module})
    endif()
  endforeach()
endif()
# The name of its CMake package differs between versions, and only its headers are used.
find_program(FLATC flatc)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h)
if(NOT FLATC OR NOT FLATBUFFERS_INCLUDE_DIR)
  list(APPEND missing FlatBuffers)
endif()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "Ranvier needs the development files of: ${missing}.\n"
    "On Debian or Ubuntu, run scripts/setup from its source. Without root, build in the conda "
    "environment of its environment.yml. docs/install.md has both.")
endif()

if(NOT TARGET yaml-cpp::yaml-cpp) # The name since yaml-cpp 0.8.
  add_library(yaml-cpp::yaml-cpp INTERFACE IMPORTED)
  target_link_libraries(yaml-cpp::yaml-cpp INTERFACE yaml-cpp)
endif()
