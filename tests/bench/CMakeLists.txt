# Builds FOLDER/NAME.c as build/tests/bench_FOLDER_NAME. None of these is a test.
function(anyshape_benchmark name)
    string(REPLACE / _ target bench_${name})
    add_executable(${target} ${name}.c)
    target_link_libraries(${target} PRIVATE ${ARGN})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

add_library(bench_scaling STATIC scaling/scaling.c)
target_link_libraries(bench_scaling PUBLIC limits_support)

anyshape_benchmark(networks/first_result anyshape_runtime)
anyshape_benchmark(networks/layers anyshape_runtime)
anyshape_benchmark(networks/ragged anyshape_runtime)
anyshape_benchmark(networks/streams anyshape_runtime)
anyshape_benchmark(scaling/documents bench_scaling)
anyshape_benchmark(scaling/models bench_scaling)
anyshape_benchmark(tools/launch anyshape_check)
