snn_library(viz
  SOURCES activity.cpp animation.cpp bytes.cpp canvas.cpp event_film.cpp film.cpp forecast.cpp
    gif.cpp page.cpp picture_file.cpp pictures.cpp plane.cpp playback.cpp replay.cpp scores.cpp
    tape.cpp terminal.cpp voltages.cpp
  LINK snn_inputs nlohmann_json::nlohmann_json
  PRIVATE snn_datasets GIF::GIF ZLIB::ZLIB)
# A browser must repeat this arithmetic to the bit.
set_source_files_properties(forecast.cpp tape.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# snn_embed(TARGET NAME FILE...) compiles files into TARGET, joined in this order. To read them,
# declare `std::string_view NAME();` in the namespace snn::viz::assets.
function(snn_embed target name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  add_custom_command(OUTPUT ${name}.cpp DEPENDS ${sources} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DOUTPUT=${name}.cpp "-DSOURCES=${sources}" -P ${script})
  target_sources(${target} PRIVATE ${name}.cpp)
endfunction()

snn_embed(snn_viz base_css base.css)
snn_embed(snn_viz playback_css playback/page.css)
snn_embed(snn_viz playback_html playback/page.html)
snn_embed(snn_viz playback_js playback/bytes.js playback/track.js playback/voltage.js
  playback/drawing.js playback/maps.js playback/raster.js playback/panels.js playback/neuron.js
  playback/scores.js playback/player.js playback/main.js)
add_subdirectory(report)
