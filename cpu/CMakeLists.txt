snn_library(cpu EXCLUDE isa/ LINK snn_core PRIVATE ${CMAKE_DL_LIBS})

# Compiles cpu/isa for one instruction set. Eigen's namespace is renamed too, so that the linker
# cannot mix the copies of its templates.
function(snn_instruction_set name)
  set(target snn_cpu_${name})
  add_library(${target} OBJECT isa/cells.cpp isa/feedback.cpp isa/gather.cpp isa/losses.cpp
                               isa/narrow_gradient.cpp isa/neurons.cpp isa/portable.cpp isa/products.cpp
                               isa/shortcuts.cpp isa/synapses.cpp isa/transposed.cpp
                               isa/wide.cpp isa/winograd.cpp)
  target_link_libraries(${target} PRIVATE snn_core Eigen3::Eigen OpenMP::OpenMP_CXX)
  target_compile_definitions(${target} PRIVATE SNN_ISA=${name} Eigen=Eigen_${name}
                                               EIGEN_DONT_PARALLELIZE)
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math
                                           ${ARGN})
  # Clang would warn of each `omp simd` loop that it leaves scalar.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
  target_sources(snn_cpu PRIVATE $<TARGET_OBJECTS:${target}>)
  string(TOUPPER SNN_HAS_${name} macro)
  target_compile_definitions(snn_cpu PRIVATE ${macro})
endfunction()

set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt -mprfchw)
# GCC 12 takes the undefined lanes of its own AVX-512 intrinsics for uninitialized variables.
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512vl -mavx512bw
                 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(instruction_sets baseline avx2 avx512)
  if(SNN_NATIVE)
    file(CONFIGURE OUTPUT best.cpp CONTENT [[
      #include "cpu/features.hpp"
      int main() { return snn::cpu::has_avx2() + snn::cpu::has_avx512(); }]])
    try_run(best compiled ${CMAKE_CURRENT_BINARY_DIR}/best ${CMAKE_CURRENT_BINARY_DIR}/best.cpp
            COMPILE_DEFINITIONS -I${PROJECT_SOURCE_DIR})
    list(GET instruction_sets ${best} instruction_sets)
    if(SNN_TESTS AND best GREATER 0) # They compare the others with it.
      list(PREPEND instruction_sets baseline)
    endif()
  endif()
endif()
foreach(name IN LISTS instruction_sets)
  snn_instruction_set(${name} ${${name}_flags})
endforeach()

# Its SIMD is explicit, and GCC 12's vectorizer crashes on it.
set_source_files_properties(isa/cells.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
