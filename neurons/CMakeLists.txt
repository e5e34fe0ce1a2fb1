snn_library(neurons LINK snn_core)
