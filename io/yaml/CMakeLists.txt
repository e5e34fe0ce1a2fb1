snn_library(yaml
  SOURCES check_settings.cpp load.cpp node.cpp override.cpp read_data.cpp read_input.cpp
          read_layers.cpp read_neuron.cpp read_ranvier.cpp read_shared.cpp
          read_slayer.cpp read_training.cpp text_file.cpp value.cpp words.cpp write.cpp write_data.cpp write_layers.cpp
  LINK snn_core snn_neurons
  PRIVATE yaml-cpp::yaml-cpp)
