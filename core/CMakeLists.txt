snn_library(core SOURCES classifier.cpp config_limits.cpp environment.cpp idle_settings.cpp model.cpp
  preprocessing.cpp spec.cpp text.cpp PRIVATE Iconv::Iconv PkgConfig::UTF8PROC)
