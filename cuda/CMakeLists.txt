# The CUDA back end is a module that the library loads when a GPU is wanted. It links the CUDA
# runtime statically, so at run time it needs only the driver; it uses cuBLASLt, cuDNN and NCCL
# if they are there.

if(NOT snn_has_cuda)
  return()
endif()

set(scans cell_backward.cu cell_forward.cu cell_stretches.cu fused_backward.cu fused_forward.cu
          recurrent_backward.cu recurrent_events.cu recurrent_forward.cu recurrent_plain.cu
          recurrent_responses.cu recurrent_small.cu scan_backward.cu scan_dense.cu scan_forward.cu
          scan_halves.cu scan_in_time.cu synapse_relay_forward.cu synapse_scan_backward.cu synapse_scan_forward.cu)
add_library(snn_cuda MODULE ${scans}
  active_inputs.cu attention.cu backend.cu batch_norm.cu binning.cu blas.cu conv_apply.cu conv_gradient.cu cudnn.cu
  events_cached.cu events_forward.cu events_gradient.cu gather.cu listed_rows.cu losses.cu max_pool.cu narrow.cu
  nccl.cu portable.cu products.cu shortcuts.cu spike_products.cu synapse_patches.cu synapses.cu wide.cu)
# These use instructions that only compute capability 9.0 has, and run nowhere else.
add_library(snn_hopper OBJECT hopper/forward.cu hopper/gradient.cu hopper/pipeline.cu hopper/sparse.cu)
set_target_properties(snn_hopper PROPERTIES CUDA_ARCHITECTURES OFF POSITION_INDEPENDENT_CODE ON)
target_compile_options(snn_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)
target_link_libraries(snn_cuda PRIVATE snn_hopper ${CMAKE_DL_LIBS})
# Where to look for those, if the loader does not know them: among NVIDIA's wheels, in a conda
# environment, or in the toolkit.
get_filename_component(toolkit ${CMAKE_CUDA_COMPILER}/../.. ABSOLUTE)
set(wheels $ORIGIN/../../nvidia)
set_target_properties(snn_cuda PROPERTIES BUILD_RPATH "${toolkit}/lib64;${toolkit}/lib"
  INSTALL_RPATH
    "$ORIGIN;${wheels}/cu13/lib;${wheels}/cublas/lib;${wheels}/cudnn/lib;${wheels}/nccl/lib;/usr/local/cuda/lib64")
find_path(SNN_CUDNN_INCLUDE cudnn_graph.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
          DOC "The folder of cuDNN 9's headers")
if(SNN_CUDNN_INCLUDE)
  target_include_directories(snn_cuda SYSTEM PRIVATE ${SNN_CUDNN_INCLUDE})
  set_source_files_properties(cudnn.cu PROPERTIES COMPILE_DEFINITIONS SNN_HAS_CUDNN)
else()
  message(STATUS "Ranvier: cuDNN 9's headers were not found, so wide convolutions will be slow")
endif()
set_source_files_properties(backend.cu PROPERTIES COMPILE_DEFINITIONS
  "SNN_VERSION=\"${PROJECT_VERSION}\";SNN_CUDA_CODE=\"${code_in_words}\"")
set_target_properties(snn_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static)
foreach(target snn_cuda snn_hopper)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}
                                               ${PROJECT_BINARY_DIR}/generated)
  target_compile_options(${target} PRIVATE -ftz=true $<$<BOOL:${SNN_WERROR}>:-Werror=all-warnings>)
  if(toolkit_version VERSION_GREATER_EQUAL 13) # The first drivers for CUDA 12 cannot unpack this.
    target_compile_options(${target} PRIVATE -compress-mode=size)
  else()
    target_compile_options(${target} PRIVATE -Xfatbin=-compress-all)
  endif()
endforeach()
set_source_files_properties(${scans} PROPERTIES COMPILE_OPTIONS -fmad=false)
install(TARGETS snn_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
