snn_library(layers
  SOURCES bias.cpp cells.cpp competition.cpp decimation.cpp delay.cpp delayed_weights.cpp
          dropout.cpp feedback.cpp filters.cpp gather.cpp geometry.cpp input.cpp junctions.cpp learned_weights.cpp
          neurons.cpp norm.cpp pass.cpp plan.cpp recurrent.cpp responses.cpp synapses.cpp
          unfolding.cpp
  LINK snn_core snn_neurons)
