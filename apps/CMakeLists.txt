snn_library(app SOURCES common/classes.cpp common/events.cpp common/format.cpp
  common/layer_table.cpp common/options.cpp common/program.cpp LINK snn_sim fmt::fmt nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)
set_source_files_properties(common/options.cpp PROPERTIES
  COMPILE_OPTIONS -O0) # It runs once, and optimizing CLI11 takes longer than all the rest.

snn_library(picture_file SOURCES common/picture_file.cpp LINK snn_viz PRIVATE snn_datasets)

add_executable(snn-train train/activity.cpp train/idle_settings.cpp train/interrupt.cpp
  train/main.cpp train/metrics.cpp train/progress.cpp train/report.cpp train/resume.cpp
  train/run_folder.cpp train/start_from.cpp)
target_link_libraries(snn-train PRIVATE snn_app snn_datasets snn_hdf5 snn_train snn_yaml)
target_sources(snn-train PRIVATE train/html_report.cpp)
target_link_libraries(snn-train PRIVATE snn_picture_file snn_report)

snn_library(inputs SOURCES common/inputs.cpp common/inputs_set.cpp
  LINK snn_app snn_datasets PRIVATE snn_hdf5 snn_yaml OpenMP::OpenMP_CXX)

add_executable(snn-sim sim/evaluation.cpp sim/main.cpp sim/pacer.cpp sim/pictures.cpp sim/pipe.cpp
  sim/recorder.cpp sim/report.cpp sim/sizes.cpp sim/sources.cpp sim/stream.cpp sim/summary.cpp
  sim/warnings.cpp)
target_link_libraries(snn-sim PRIVATE snn_analysis snn_inputs snn_hdf5 snn_picture_file)

add_executable(snn-model model/export.cpp model/fit.cpp model/info.cpp model/main.cpp
  model/replay.cpp model/text_weights.cpp model/verdict.cpp)
target_link_libraries(snn-model PRIVATE snn_fit snn_hdf5 snn_inputs snn_yaml)

add_executable(snn-data data/convert.cpp data/download.cpp data/info.cpp data/main.cpp
  data/show.cpp)
target_link_libraries(snn-data PRIVATE snn_app snn_download snn_picture_file snn_yaml)

# The programs load the CUDA module at run time, so no link makes it a dependency.
if(TARGET snn_cuda)
  add_dependencies(snn-train snn_cuda)
  add_dependencies(snn-sim snn_cuda)
  add_dependencies(snn-model snn_cuda)
endif()
