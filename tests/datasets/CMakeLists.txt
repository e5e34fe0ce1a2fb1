snn_test(datasets
  SOURCES cache_test.cpp camera_files_test.cpp event_files_test.cpp generated_test.cpp
    images_test.cpp layouts_test.cpp preprocess_test.cpp recordings_test.cpp tables_test.cpp
    timing_test.cpp values_test.cpp
  LINK snn_datasets nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX ZLIB::ZLIB)
