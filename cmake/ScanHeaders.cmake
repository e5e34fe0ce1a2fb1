# A user's compiler instantiates the library's scans of cell models (include/snn/detail/own_cell.hpp).
# This copies their private headers, and all that those include, to snn/detail/ in snn_generated_include.
# The copies are in the namespace snn::detail, so that no private path or name reaches users.
set(snn_generated_include ${PROJECT_BINARY_DIR}/include)

function(snn_copy_private_headers)
  set(pending ${ARGN})
  set(copied "")
  set(private "#include \"((core|neurons|cpu|cuda)/[^\"]+)")
  while(pending)
    list(POP_FRONT pending header)
    list(APPEND copied ${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
    file(READ ${PROJECT_SOURCE_DIR}/${header} text)

    string(REGEX MATCHALL "${private}" included "${text}")
    list(TRANSFORM included REPLACE "${private}" "\\1")
    list(APPEND pending ${included})
    list(REMOVE_ITEM pending ${copied})

    string(REGEX REPLACE "${private}" "#include \"snn/detail/\\1" text "${text}")
    string(REPLACE "namespace snn" "namespace snn::detail" text "${text}")
    string(REPLACE "::SNN_ISA" "" text "${text}")
    file(CONFIGURE OUTPUT ${snn_generated_include}/snn/detail/${header} CONTENT "@text@" @ONLY)
  endwhile()
endfunction()

snn_copy_private_headers(cpu/isa/cell_scans.hpp cuda/cell_scans.cuh cuda/recurrent_plain.cuh)
