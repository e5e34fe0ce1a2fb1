snn_library(neurons LINK snn_core)
target_include_directories(snn_neurons SYSTEM PRIVATE ${snn_generated_include})
snn_optimize_less(snn_neurons)
