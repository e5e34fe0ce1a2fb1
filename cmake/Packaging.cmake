# What is installed besides the programs, and the packages that CPack makes.
include(CMakePackageConfigHelpers)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/configs DESTINATION ${CMAKE_INSTALL_DATADIR}/ranvier)
install(TARGETS ranvier EXPORT RanvierTargets RUNTIME_DEPENDENCY_SET libraries
        LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
if(SKBUILD)
  return()
endif()

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/snn ${snn_generated_include}/snn TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
        DESTINATION ${CMAKE_INSTALL_DATADIR}/ranvier PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/LICENSE
        DESTINATION ${CMAKE_INSTALL_DATADIR}/ranvier)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Ranvier)
install(EXPORT RanvierTargets NAMESPACE Ranvier:: DESTINATION ${package_folder})
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/RanvierConfig.cmake.in RanvierConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_DATADIR)
# A program that compiles with one release compiles with every later one.
write_basic_package_version_file(RanvierConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/RanvierConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/RanvierConfigVersion.cmake DESTINATION ${package_folder})

# The archive alone also holds the libraries that Ranvier uses, but for the C and C++ run times.
install(RUNTIME_DEPENDENCY_SET libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so"
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ranvier COMPONENT bundled EXCLUDE_FROM_ALL)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME ranvier)
  set(CPACK_PACKAGE_FILE_NAME ranvier-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The Ranvier project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Train and simulate spiking neural networks on event data")
  set(CPACK_PACKAGE_DESCRIPTION "A library and four commands, for NVIDIA GPUs and for CPUs.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdnnl3 | libdnnl2")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/ByGenerator.cmake)
  include(CPack)
endif()
