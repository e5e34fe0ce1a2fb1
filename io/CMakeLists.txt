snn_library(io LINK snn_datasets snn_layers PRIVATE yaml-cpp::yaml-cpp)
snn_optimize_less(snn_io)
