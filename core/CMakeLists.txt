snn_library(core PRIVATE HDF5::HDF5 Iconv::Iconv PkgConfig::LZF PkgConfig::UTF8PROC)
target_compile_definitions(snn_core PRIVATE SNN_VERSION="${PROJECT_VERSION}")
