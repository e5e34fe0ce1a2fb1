snn_test(fit SOURCES command_test.cpp cores_test.cpp overflow_test.cpp ../apps/process.cpp
  LINK snn_fit nlohmann_json::nlohmann_json)
add_dependencies(fit_tests snn-model snn-train)
