file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

# A cache is valid only for the code that wrote it.
file(GLOB_RECURSE headers *.hpp)
add_custom_command(OUTPUT fingerprint.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/fingerprint.cpp
    "-DSOURCES=${sources};${headers}" -P ${PROJECT_SOURCE_DIR}/cmake/Fingerprint.cmake
  DEPENDS ${sources} ${headers}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)

snn_library(datasets LINK snn_core
  PRIVATE CURL::libcurl HDF5::HDF5 LibArchive::LibArchive OpenMP::OpenMP_CXX OpenSSL::Crypto
    PkgConfig::LZ4 PkgConfig::MATIO PkgConfig::ZSTD PNG::PNG ZLIB::ZLIB)
target_sources(snn_datasets PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/fingerprint.cpp)
