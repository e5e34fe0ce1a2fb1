snn_library(train SOURCES calibration.cpp engine.cpp loss.cpp network.cpp passes.cpp
  sweep.cpp targets.cpp trainer.cpp updater.cpp LINK snn_sim)
