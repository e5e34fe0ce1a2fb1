snn_library(analysis SOURCES activity.cpp scores.cpp LINK snn_sim)
