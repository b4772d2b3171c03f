# What `cmake --install` gives, and what a Python wheel holds.
if(SKBUILD)
    # A wheel cannot hold links, so the library goes by its plain name.
    set_property(TARGET anyshape PROPERTY VERSION)
    set_property(TARGET anyshape PROPERTY SOVERSION)
    install(TARGETS anyshape DESTINATION anyshape COMPONENT python)
    if(TARGET anyshape_onnxruntime)
        add_dependencies(anyshape_program anyshape_onnxruntime) # pyproject.toml can name no optional target
        install(TARGETS anyshape_onnxruntime DESTINATION anyshape COMPONENT python)
    endif()
    install(TARGETS anyshape_program DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
    if(TARGET anyshape-compiler)
        # No fixed path leads from pip's folder of scripts to that of packages, so each gets a copy.
        install(TARGETS anyshape-compiler DESTINATION anyshape COMPONENT python)
        install(TARGETS anyshape-compiler DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
    endif()
    return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Paths in installed files are relative, so that `--prefix` works and the tree can be moved.
set(pkgconfig_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pkgconfig_to_headers ${pkgconfig_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH programs_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

function(anyshape_install_library target)
    cmake_parse_arguments(ARG "" "DESCRIPTION;REQUIRES" "HEADERS" ${ARGN})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN)
    install(TARGETS ${target} EXPORT anyshape INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(DIRECTORY ${ARG_HEADERS} TYPE INCLUDE FILES_MATCHING PATTERN *.h)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${target}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${target}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

anyshape_install_library(anyshape
    DESCRIPTION "Convolutions, and networks of them, on sizes that change with every call"
    HEADERS core/include/ native/include/)
install(TARGETS anyshape_program)
if(TARGET anyshape-compiler)
    install(TARGETS anyshape-compiler)
endif()
if(TARGET anyshape_onnxruntime)
    install(TARGETS anyshape_onnxruntime DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(TARGET anyshape_fields)
    set_target_properties(anyshape_fields PROPERTIES EXPORT_NAME fields)
    anyshape_install_library(anyshape_fields
        DESCRIPTION "Fourier transforms, random fields and solvers on anyshape's arrays"
        REQUIRES "anyshape = ${PROJECT_VERSION}"
        HEADERS native/fields/include/)
    set_target_properties(anyshape-wiener PROPERTIES INSTALL_RPATH $ORIGIN/${programs_to_libraries})
    install(TARGETS anyshape-wiener)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/anyshape)
install(EXPORT anyshape NAMESPACE anyshape:: FILE anyshapeConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(anyshapeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/anyshapeConfigVersion.cmake DESTINATION ${package_folder})
