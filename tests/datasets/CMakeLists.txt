snn_test(datasets
  SOURCES event_files_test.cpp generated_test.cpp images_test.cpp recordings_test.cpp timing_test.cpp
    values_test.cpp
  LINK snn_datasets nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX ZLIB::ZLIB)
