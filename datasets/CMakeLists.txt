snn_library(datasets
  SOURCES
    address.cpp
    dataset.cpp
    recordings.cpp
    steps.cpp
    formats/formats.cpp
    formats/gzip_file.cpp
    formats/input_file.cpp
    formats/signature.cpp
    formats/slayer.cpp
    generate/event_camera.cpp
    generate/generate.cpp
    generate/glyphs.cpp
    generate/moving_digits.cpp
    generate/timing.cpp
    images/encode.cpp
    images/idx.cpp
    images/images.cpp
    images/saccades.cpp
    listing/class_folders.cpp
    listing/listing.cpp
    listing/sample_list.cpp
    listing/table.cpp
    listing/value_columns.cpp
  LINK snn_core
  PRIVATE OpenMP::OpenMP_CXX ZLIB::ZLIB)
