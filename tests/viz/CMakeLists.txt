snn_test(viz SOURCES decode.cpp page_test.cpp pictures_test.cpp playback_test.cpp replay_test.cpp
  show_test.cpp ../apps/process.cpp LINK snn_report GIF::GIF)
add_dependencies(viz_tests snn-data snn-sim snn-train)
