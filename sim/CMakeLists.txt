snn_library(sim LINK snn_io snn_layers PRIVATE nlohmann_json::nlohmann_json)
snn_optimize_less(snn_sim)
