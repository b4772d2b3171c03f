# tests/fields uses the same helpers, but against the shared libraries.
add_library(anyshape_array_helpers OBJECT helpers.c)
target_include_directories(anyshape_array_helpers PRIVATE
    $<TARGET_PROPERTY:anyshape_runtime,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(anyshape_array_helpers PRIVATE anyshape_core)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS tests)
    anyshape_test_program(${source} anyshape_array_helpers anyshape_test_support)
    anyshape_device_test(${target} DEVICES cpu emulated cuda LABELS fields)
endforeach()
set_property(TEST arrays_pool.cpu APPEND PROPERTY LABELS threads)
