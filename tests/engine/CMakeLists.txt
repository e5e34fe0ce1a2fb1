snn_test(engine LINK snn_train snn_cpu HDF5::HDF5 OpenMP::OpenMP_CXX yaml-cpp::yaml-cpp)
target_include_directories(engine_tests SYSTEM PRIVATE ${snn_generated_include})

# The same model again, with the code that nvcc makes by default: for a GPU without bf16.
add_library(old_twin OBJECT own_models.cpp)
target_link_libraries(old_twin PRIVATE snn_core)
target_include_directories(old_twin SYSTEM PRIVATE ${snn_generated_include})
target_compile_definitions(old_twin PRIVATE SNN_OLD_TWIN)
set_target_properties(old_twin PROPERTIES CUDA_ARCHITECTURES 75-virtual)
target_link_libraries(engine_tests PRIVATE old_twin)

if(snn_has_cuda)
  set_source_files_properties(own_models.cpp PROPERTIES LANGUAGE CUDA)
  add_dependencies(engine_tests snn_cuda)
endif()
