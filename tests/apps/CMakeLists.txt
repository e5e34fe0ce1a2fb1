snn_test(apps LINK snn_deploy snn_train
  nlohmann_json::nlohmann_json OpenSSL::SSL)
add_dependencies(apps_tests snn-data snn-model snn-sim snn-train)
