snn_test(datasets LINK snn_datasets nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX ZLIB::ZLIB)
