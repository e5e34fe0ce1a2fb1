snn_library(sim
  SOURCES resolved_layers.cpp cuda_module.cpp device.cpp device_graph.cpp event_store.cpp graph.cpp
          memory_plan.cpp modules.cpp neuron_layer.cpp ranks.cpp simulator.cpp sources.cpp
          transfer.cpp version.cpp views.cpp
  LINK snn_layers
  PRIVATE snn_cpu OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
string(REPLACE GNU GCC compiler ${CMAKE_CXX_COMPILER_ID})
set(build "$<CONFIG>, by ${compiler} ${CMAKE_CXX_COMPILER_VERSION} for ${CMAKE_SYSTEM_PROCESSOR}")
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS "SNN_VERSION=\"${PROJECT_VERSION}\";SNN_BUILD=\"${build}\"")
