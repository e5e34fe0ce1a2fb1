snn_library(graph LINK snn_neurons PRIVATE snn_cpu OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
