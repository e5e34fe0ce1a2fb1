snn_library(train SOURCES agreement.cpp calibration.cpp class_match.cpp divergence.cpp engine.cpp
  epoch.cpp footprint.cpp gradient_sum.cpp health.cpp inheritance.cpp link.cpp loss.cpp network.cpp
  passes.cpp probe.cpp start.cpp sweep.cpp targets.cpp trainer.cpp updater.cpp
  LINK snn_sim)
