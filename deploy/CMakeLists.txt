snn_library(deploy LINK snn_sim)
snn_optimize_less(snn_deploy)

# The C export copies these files, so the library carries them as text.
file(GLOB_RECURSE carried CONFIGURE_DEPENDS c/runtime/* c/folder/* ${PROJECT_SOURCE_DIR}/neurons/*.hpp)
list(FILTER carried EXCLUDE REGEX "/neurons/(catalog|models|own)[.]hpp$")
foreach(shared LICENSE core/conv_descriptor.hpp core/number.hpp core/portable.hpp core/prediction.hpp
               core/quantizer.hpp datasets/front_end/arithmetic.hpp)
  list(APPEND carried ${PROJECT_SOURCE_DIR}/${shared})
endforeach()
set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
add_custom_command(OUTPUT carried.cpp DEPENDS ${carried} ${script} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DSPACE=c -DNAME=files -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=carried.cpp
          "-DSOURCES=${carried}" -P ${script})
target_sources(snn_deploy PRIVATE carried.cpp)
