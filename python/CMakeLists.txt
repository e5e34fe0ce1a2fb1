# The extension ranvier._core. pip builds it; see pyproject.toml.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

# From Python 3.12 on, one build serves every later Python.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN ranvier
  src/data.cpp src/model.cpp src/module.cpp src/playback.cpp src/training.cpp)
target_link_libraries(_core PRIVATE Ranvier::ranvier)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
# With the newer kind of search path, a conda Python's own would be ignored. The system's older C++
# run time would then be loaded, and a PyTorch that is imported later could not start.
target_link_options(_core PRIVATE LINKER:--disable-new-dtags)
install(TARGETS _core LIBRARY DESTINATION .)
