snn_test(apps SOURCES advice_test.cpp data_test.cpp evaluation_test.cpp faults_test.cpp
  model_test.cpp process.cpp ranks_test.cpp released_test.cpp runs.cpp series_test.cpp server.cpp
  sim_test.cpp stream_test.cpp train_test.cpp
  LINK snn_datasets snn_hdf5 snn_inputs snn_sim snn_yaml nlohmann_json::nlohmann_json)
add_dependencies(apps_tests snn-data snn-model snn-sim snn-train)
