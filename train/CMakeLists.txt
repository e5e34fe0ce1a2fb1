snn_library(train SOURCES agreement.cpp calibration.cpp data_record.cpp divergence.cpp engine.cpp epoch.cpp
  footprint.cpp gradient_sum.cpp link.cpp loss.cpp network.cpp passes.cpp sweep.cpp targets.cpp
  trainer.cpp updater.cpp
  LINK snn_sim PRIVATE snn_datasets)
