file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

# A cache is valid only for the code that wrote it.
file(GLOB_RECURSE headers *.hpp *.fbs)
add_custom_command(OUTPUT fingerprint.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/fingerprint.cpp
    "-DSOURCES=${sources};${headers}" -P ${PROJECT_SOURCE_DIR}/cmake/Fingerprint.cmake
  DEPENDS ${sources} ${headers}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)

snn_library(datasets LINK snn_core
  PRIVATE CURL::libcurl Eigen3::Eigen HDF5::HDF5 JPEG::JPEG LibArchive::LibArchive OpenSSL::Crypto
    PkgConfig::LZ4 PkgConfig::MATIO PkgConfig::PUGIXML PkgConfig::SNDFILE PkgConfig::SOXR
    PkgConfig::ZSTD PNG::PNG ZLIB::ZLIB)
target_sources(snn_datasets PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/fingerprint.cpp)

# flatc runs while configuring, because scripts/lint needs its header and builds nothing.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS formats/aedat4.fbs)
execute_process(COMMAND ${FLATC} --cpp -o ${generated}/new ${CMAKE_CURRENT_SOURCE_DIR}/formats/aedat4.fbs
  COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE ${generated}/new/aedat4_generated.h ${generated}/aedat4_generated.h ONLY_IF_DIFFERENT)
target_include_directories(snn_datasets SYSTEM PRIVATE ${generated} ${FLATBUFFERS_INCLUDE_DIR})
