# A libFuzzer program for each parser; see scripts/fuzz. Other builds only compile their source.
if(NOT SNN_FUZZ)
  add_library(fuzz_targets OBJECT targets.cpp)
  target_compile_definitions(fuzz_targets PRIVATE SNN_FUZZ_TARGET=slayer)
  target_link_libraries(fuzz_targets PRIVATE snn_io)
  return()
endif()

foreach(parser aedat aedat4 cache config event_stream global_heap images list numpy prophesee signals slayer text)
  add_executable(fuzz_${parser} targets.cpp)
  target_compile_definitions(fuzz_${parser} PRIVATE SNN_FUZZ_TARGET=${parser})
  target_link_libraries(fuzz_${parser} PRIVATE snn_io)
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
endforeach()
