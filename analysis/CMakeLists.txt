snn_library(analysis
  SOURCES activity.cpp evaluation.cpp playback_review.cpp regression.cpp scores.cpp sizes.cpp
  LINK snn_inputs PRIVATE snn_datasets)
snn_library(fit SOURCES fit.cpp fit_model.cpp fit_overflow.cpp fit_populations.cpp LINK snn_inputs)
