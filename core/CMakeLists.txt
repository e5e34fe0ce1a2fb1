snn_library(core PRIVATE HDF5::HDF5 Iconv::Iconv PkgConfig::LZF PkgConfig::UTF8PROC)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS "SNN_VERSION=\"${PROJECT_VERSION}\"")
