snn_test(embedded SOURCES ../apps/process.cpp LINK snn_deploy nlohmann_json::nlohmann_json)
add_dependencies(embedded_tests snn-model snn-sim snn-train)
