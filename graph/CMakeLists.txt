snn_library(graph LINK snn_neurons snn_losses PRIVATE snn_cpu OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
