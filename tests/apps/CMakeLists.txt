snn_test(apps LINK snn_datasets snn_hdf5 snn_inputs snn_sim snn_yaml nlohmann_json::nlohmann_json)
add_dependencies(apps_tests snn-data snn-model snn-sim snn-train)
