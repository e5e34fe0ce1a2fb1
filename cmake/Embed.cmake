# Run as a script: writes OUTPUT, a C++ file in which snn::viz::assets::NAME() returns the bytes of
# the files in SOURCES, one after another.
foreach(source IN LISTS SOURCES)
  file(READ ${source} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
  string(APPEND literals "\n    \"${escaped}\"")
endforeach()
file(WRITE ${OUTPUT} "#include <string_view>
namespace snn::viz::assets {
std::string_view ${NAME}() {
  static constexpr char bytes[] = ${literals};
  return {bytes, sizeof(bytes) - 1};
}
}
")
