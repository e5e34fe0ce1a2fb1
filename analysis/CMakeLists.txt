snn_library(analysis SOURCES activity.cpp scores.cpp LINK snn_sim)
snn_library(fit SOURCES fit.cpp fit_overflow.cpp fit_populations.cpp LINK snn_sim)
