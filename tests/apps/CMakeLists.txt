snn_test(apps SOURCES advice_test.cpp process.cpp sim_test.cpp train_test.cpp
  LINK snn_hdf5 snn_sim snn_yaml nlohmann_json::nlohmann_json)
add_dependencies(apps_tests snn-sim snn-train)
