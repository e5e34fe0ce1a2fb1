snn_test(fit SOURCES cores_test.cpp overflow_test.cpp LINK snn_fit)
