snn_library(graph LINK snn_neurons snn_losses PRIVATE snn_cpu ${CMAKE_DL_LIBS})
