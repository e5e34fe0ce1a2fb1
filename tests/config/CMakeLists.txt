snn_test(config
  SOURCES data_test.cpp errors_test.cpp ranvier_test.cpp shipped_test.cpp slayer_test.cpp
    support.cpp
  LINK snn_yaml)
