snn_test(apps LINK snn_datasets snn_download snn_hdf5 snn_inputs snn_sim snn_yaml
  nlohmann_json::nlohmann_json OpenSSL::SSL)
add_dependencies(apps_tests snn-data snn-model snn-sim snn-train)
