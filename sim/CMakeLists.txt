snn_library(sim LINK snn_io snn_layers PRIVATE OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json)
