snn_library(layers LINK snn_graph PRIVATE snn_cpu)
snn_registry(layers cpp)
snn_uses_registry(registry.cpp)

# The files of the types are small, and share their headers.
file(GLOB types CONFIGURE_DEPENDS types/*.cpp)
set_source_files_properties(${types} PROPERTIES UNITY_GROUP types)
set_target_properties(snn_layers PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
