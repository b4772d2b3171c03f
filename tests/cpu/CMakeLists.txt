anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_pool.c anyshape_test_support)
add_test(NAME ${target} COMMAND ${target})
set_tests_properties(${target} PROPERTIES LABELS "cpu;threads")

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_tiling.c)
add_test(NAME ${target} COMMAND ${target})
set_tests_properties(${target} PROPERTIES LABELS cpu)

# Once for each width of vector. One that the processor lacks is skipped.
foreach(name epilogue families)
    anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.c anyshape_test_support)
    foreach(bits 128 256 512)
        add_test(NAME ${target}.${bits} COMMAND ${target})
        set_tests_properties(${target}.${bits} PROPERTIES
            LABELS cpu SKIP_RETURN_CODE 77 ENVIRONMENT ANYSHAPE_CPU_BITS=${bits})
    endforeach()
endforeach()
