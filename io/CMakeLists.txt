snn_library(io LINK snn_datasets snn_neurons PRIVATE yaml-cpp::yaml-cpp)
