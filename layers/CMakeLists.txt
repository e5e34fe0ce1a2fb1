snn_library(layers LINK snn_graph PRIVATE snn_cpu)
