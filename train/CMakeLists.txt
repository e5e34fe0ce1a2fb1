snn_library(train SOURCES calibration.cpp engine.cpp loss.cpp optimizer.cpp sweep.cpp targets.cpp trainer.cpp LINK snn_sim)
