snn_test(engine
  SOURCES agreement_test.cpp augment_test.cpp binning_test.cpp block_test.cpp dual_neuron.cpp
          feedback_test.cpp gradient_test.cpp harness.cpp lava_case.cpp lava_net_test.cpp
          lava_test.cpp layer_test.cpp loss_test.cpp network_test.cpp neuron_test.cpp
          nir_paper_test.cpp optimizer_test.cpp own_models.cpp own_neuron_test.cpp
          rig.cpp slayer_case.cpp slayer_test.cpp
          synapse_test.cpp threads_test.cpp trainer_test.cpp trial.cpp
  LINK snn_train snn_cpu snn_datasets snn_hdf5 HDF5::HDF5 OpenMP::OpenMP_CXX yaml-cpp::yaml-cpp)
if(snn_has_cuda)
  set_source_files_properties(own_models.cpp PROPERTIES LANGUAGE CUDA)
  add_dependencies(engine_tests snn_cuda)
endif()
