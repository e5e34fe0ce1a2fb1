snn_library(neurons SOURCES catalog.cpp own.cpp LINK snn_core)
