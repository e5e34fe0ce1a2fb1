snn_test(datasets LINK snn_datasets LibArchive::LibArchive nlohmann_json::nlohmann_json
  OpenMP::OpenMP_CXX ZLIB::ZLIB)
