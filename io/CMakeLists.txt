snn_library(io LINK snn_datasets snn_layers PRIVATE yaml-cpp::yaml-cpp)
