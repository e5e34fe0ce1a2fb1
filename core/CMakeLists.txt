snn_library(core SOURCES classifier.cpp environment.cpp model.cpp private_paths.cpp spec.cpp text.cpp
  PRIVATE Iconv::Iconv PkgConfig::UTF8PROC)
