snn_test(fit SOURCES ../apps/process.cpp LINK snn_deploy nlohmann_json::nlohmann_json)
add_dependencies(fit_tests snn-model snn-train)
