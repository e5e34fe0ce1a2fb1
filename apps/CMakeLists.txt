# The programs see this folder and the public headers, and link the library as any user does.
file(GLOB common CONFIGURE_DEPENDS common/*.cpp)
add_library(snn_app STATIC ${common})
target_include_directories(snn_app PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(snn_app PUBLIC Ranvier::ranvier fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11)
snn_compile_by_folder(snn_app)
snn_optimize_less(snn_app)
set_source_files_properties(common/options.cpp PROPERTIES
  COMPILE_OPTIONS -O0) # It runs once, and optimizing CLI11 takes longer than all the rest.

foreach(program train sim model data)
  file(GLOB sources CONFIGURE_DEPENDS ${program}/*.cpp)
  add_executable(snn-${program} ${sources})
  target_link_libraries(snn-${program} PRIVATE snn_app)
  snn_compile_by_folder(snn-${program})
  snn_optimize_less(snn-${program})
endforeach()
install(TARGETS snn-train snn-sim snn-model snn-data RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
