file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/download[^/]*$")

# A cache is valid only for the code that wrote it.
file(GLOB_RECURSE headers *.hpp)
add_custom_command(OUTPUT fingerprint.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/fingerprint.cpp
    "-DSOURCES=${sources};${headers}" -P ${PROJECT_SOURCE_DIR}/cmake/Fingerprint.cmake
  DEPENDS ${sources} ${headers}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)

snn_library(datasets SOURCES ${sources} ${CMAKE_CURRENT_BINARY_DIR}/fingerprint.cpp
  LINK snn_core
  PRIVATE snn_hdf5_file HDF5::HDF5 LibArchive::LibArchive OpenMP::OpenMP_CXX OpenSSL::Crypto
    PkgConfig::LZ4 PkgConfig::MATIO PkgConfig::ZSTD PNG::PNG ZLIB::ZLIB)
snn_library(download SOURCES download.cpp download_certificates.cpp download_request.cpp
  download_transfer.cpp LINK snn_datasets PRIVATE CURL::libcurl)
