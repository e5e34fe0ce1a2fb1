set(sources
  dataset.cpp
  event_file.cpp
  labelled.cpp
  public_sets.cpp
  recordings.cpp
  sample.cpp
  steps.cpp
  cache/cache.cpp
  cache/key.cpp
  cache/packed.cpp
  files/archive.cpp
  files/byte_stream.cpp
  files/gzip.cpp
  files/input_file.cpp
  files/limits.cpp
  files/md5.cpp
  files/output_file.cpp
  files/paths.cpp
  files/signature.cpp
  files/text_lines.cpp
  formats/aedat.cpp
  formats/aedat4.cpp
  formats/collections.cpp
  formats/decoder.cpp
  formats/event_stream.cpp
  formats/formats.cpp
  formats/hdf5.cpp
  formats/numpy.cpp
  formats/prophesee.cpp
  formats/slayer.cpp
  formats/text.cpp
  formats/writers.cpp
  generate/event_camera.cpp
  generate/generate.cpp
  generate/glyphs.cpp
  generate/moving_digits.cpp
  generate/timing.cpp
  images/encode.cpp
  images/idx.cpp
  images/images.cpp
  images/pictures.cpp
  images/saccades.cpp
  listing/check.cpp
  listing/class_folders.cpp
  listing/classes.cpp
  listing/clip_columns.cpp
  listing/entry.cpp
  listing/file_finder.cpp
  listing/gesture.cpp
  listing/layout.cpp
  listing/list_columns.cpp
  listing/listing.cpp
  listing/sample_list.cpp
  listing/table.cpp
  listing/value_columns.cpp
  pipeline/account.cpp
  pipeline/address.cpp
  pipeline/cut.cpp
  pipeline/feed.cpp
  pipeline/frames.cpp
  pipeline/live_feed.cpp
  pipeline/preprocess.cpp
  pipeline/spike_reader.cpp
  pipeline/survey.cpp
  tables/grouping.cpp
  tables/guess.cpp
  tables/hdf5_records.cpp
  tables/headings.cpp
  tables/npy_header.cpp
  tables/number_table.cpp
  tables/records.cpp)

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
    PkgConfig::LZ4 PkgConfig::ZSTD PNG::PNG ZLIB::ZLIB)
snn_library(download SOURCES download.cpp download_request.cpp
  LINK snn_datasets PRIVATE CURL::libcurl)
