foreach(name updates lanes)
    anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.c anyshape_test_support)
    target_sources(${target} PRIVATE arrays.c)
    anyshape_device_test(${target} DEVICES cpu cuda emulated LABELS atomics)
endforeach()

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_contention.c anyshape_test_support)
anyshape_device_test(${target} DEVICES cpu LABELS atomics threads)
