snn_library(layers LINK snn_graph PRIVATE snn_cpu)
snn_optimize_less(snn_layers)
snn_registry(layers cpp)
