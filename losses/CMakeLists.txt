snn_library(losses LINK snn_core)
snn_registry(losses hpp)
