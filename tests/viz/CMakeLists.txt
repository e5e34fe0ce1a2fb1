snn_test(viz SOURCES ../apps/process.cpp LINK snn_viz GIF::GIF)
add_dependencies(viz_tests snn-data snn-sim snn-train)
