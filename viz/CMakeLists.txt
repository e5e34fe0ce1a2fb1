snn_library(viz SOURCES page.cpp LINK snn_sim nlohmann_json::nlohmann_json)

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
