snn_library(viz LINK snn_deploy nlohmann_json::nlohmann_json PRIVATE GIF::GIF ZLIB::ZLIB)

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
  playback/scores.js playback/sequence.js playback/player.js playback/main.js)
snn_embed(snn_viz report_css report/report.css)
snn_embed(snn_viz report_html report/report.html)
snn_embed(snn_viz report_js report/drawing.js report/curves.js report/weights.js
  report/confusion.js report/main.js)
