# What reading a file costs. Each bench_*.c is a program that shows how the cost grows with the file, and each
# test_*.c shows that what passes a limit is refused within a cap on memory and time.
file(GLOB inputs CONFIGURE_DEPENDS *_inputs.c)
add_library(anyshape_scaling STATIC cost.c scaling.c ${inputs})
target_link_libraries(anyshape_scaling PUBLIC anyshape_test_support)

file(GLOB sources CONFIGURE_DEPENDS bench_*.c)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM target)
    string(REGEX REPLACE "^bench_" "bench_scaling_" target ${target})
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE anyshape_scaling)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
    anyshape_test_program(${source} anyshape_scaling)
    add_test(NAME ${target} COMMAND ${target})
    set_tests_properties(${target} PROPERTIES LABELS limits)
endforeach()
