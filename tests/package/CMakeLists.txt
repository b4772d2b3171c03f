# A sanitized library needs its sanitizer's runtime, which a plain client does not link.
if(ANYSHAPE_SANITIZE)
    return()
endif()

foreach(library anyshape anyshape_fields)
    add_test(NAME package_exports.${library} COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
        -DLIBRARY=$<TARGET_FILE:${library}> -DLIST=${CMAKE_CURRENT_SOURCE_DIR}/${library}.symbols
        -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
    set_tests_properties(package_exports.${library} PROPERTIES LABELS package)
endforeach()

include(GNUInstallDirs)
add_test(NAME package_clients COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/clients.sh
    ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
set_tests_properties(package_clients PROPERTIES
    LABELS package ENVIRONMENT "CC=${CMAKE_C_COMPILER};CMAKE=${CMAKE_COMMAND};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
add_custom_target(package_contents)
add_dependencies(package_contents anyshape anyshape_fields anyshape_program anyshape-wiener)
if(TARGET anyshape_onnxruntime)
    add_dependencies(package_contents anyshape_onnxruntime)
endif()
