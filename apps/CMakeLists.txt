# The programs see this folder and the public headers, and link the library as any user does.
add_library(snn_app STATIC common/events.cpp common/format.cpp common/inputs.cpp
  common/layer_table.cpp common/options.cpp common/program.cpp)
target_include_directories(snn_app PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(snn_app PUBLIC Ranvier::ranvier fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11)
set_source_files_properties(common/options.cpp PROPERTIES
  COMPILE_OPTIONS -O0) # It runs once, and optimizing CLI11 takes longer than all the rest.

add_executable(snn-train train/activity.cpp train/epochs.cpp train/folder_lock.cpp train/grid.cpp
  train/html_report.cpp train/interrupt.cpp train/main.cpp train/metrics.cpp train/progress.cpp
  train/report.cpp train/resume.cpp train/run.cpp train/run_files.cpp train/run_folder.cpp train/series.cpp
  train/start_from.cpp train/summary.cpp train/together.cpp train/whole_file.cpp)
add_executable(snn-sim sim/main.cpp sim/pacer.cpp sim/pictures.cpp sim/pipe.cpp sim/recorder.cpp
  sim/report.cpp sim/sources.cpp sim/stream.cpp sim/summary.cpp sim/warnings.cpp)
add_executable(snn-model model/export.cpp model/fit.cpp model/info.cpp model/main.cpp
  model/verdict.cpp)
add_executable(snn-data data/convert.cpp data/download.cpp data/info.cpp data/main.cpp
  data/show.cpp)

foreach(program snn-train snn-sim snn-model snn-data)
  target_link_libraries(${program} PRIVATE snn_app)
endforeach()
install(TARGETS snn-train snn-sim snn-model snn-data RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
