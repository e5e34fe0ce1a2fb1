snn_library(core SOURCES classifier.cpp spec.cpp)
