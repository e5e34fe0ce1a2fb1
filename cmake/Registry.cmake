# Lists the files in a folder's types/, so that a new type needs no line here.

# Writes the header FOLDER/types.hpp. It includes the files if they are headers, and defines
# SNN_EACH_TYPE(X) as X(NAME) for each file NAME.SUFFIX.
function(snn_registry folder suffix)
  set(types ${PROJECT_SOURCE_DIR}/${folder}/types)
  file(GLOB names RELATIVE ${types} CONFIGURE_DEPENDS ${types}/*.${suffix})
  list(TRANSFORM names REPLACE "[.].*" "")
  set(text "#pragma once\n")
  set(each "")
  foreach(name IN LISTS names)
    if(suffix STREQUAL hpp)
      string(APPEND text "#include \"${folder}/types/${name}.hpp\"\n")
    endif()
    string(APPEND each " X(${name})")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${folder}/types.hpp
       CONTENT "${text}#define SNN_EACH_TYPE(X)${each}\n")
endfunction()
