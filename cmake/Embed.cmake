# Run as a script: writes OUTPUT, a C++ file in which snn::viz::assets::NAME() returns the bytes of
# the files in SOURCES, one after another. SPACE replaces viz. With ROOT, each file has its path
# below that folder in front, and a zero byte after each of the two.
if(NOT SPACE)
  set(SPACE viz)
endif()
foreach(source IN LISTS SOURCES)
  file(READ ${source} digits HEX)
  if(ROOT)
    file(RELATIVE_PATH path ${ROOT} ${source})
    string(HEX "${path}" path)
    set(digits "${path}00${digits}00")
  endif()
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
  string(APPEND literals "\n    \"${escaped}\"")
endforeach()
file(WRITE ${OUTPUT} "#include <string_view>
namespace snn::${SPACE}::assets {
std::string_view ${NAME}() {
  static constexpr char bytes[] = ${literals};
  return {bytes, sizeof(bytes) - 1};
}
}
")
