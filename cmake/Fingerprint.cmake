# Run as a script: writes OUTPUT, a C++ file that holds a digest of the files in SOURCES.
foreach(source IN LISTS SOURCES)
  file(MD5 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(MD5 digest "${digests}")
file(WRITE ${OUTPUT}
  "namespace snn { extern const char* const datasets_fingerprint = \"${digest}\"; }\n")
