snn_library(sim
  SOURCES anatomy.cpp device.cpp event_store.cpp graph.cpp memory_plan.cpp device_graph.cpp
          neuron_layer.cpp simulator.cpp sources.cpp transfer.cpp
  LINK snn_layers
  PRIVATE snn_cpu OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
set_source_files_properties(device.cpp PROPERTIES COMPILE_DEFINITIONS SNN_VERSION="${PROJECT_VERSION}")
if(TARGET snn_cuda)
  add_dependencies(snn_sim snn_cuda)
endif()
