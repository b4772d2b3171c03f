# What passes a limit is refused within a cap on memory and time. tests/bench/scaling uses the same inputs.
add_library(limits_support STATIC cost.c document_inputs.c model_inputs.c)
target_link_libraries(limits_support PUBLIC anyshape_test_support)

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
    anyshape_test_program(${source} limits_support)
    add_test(NAME ${target} COMMAND ${target})
    set_tests_properties(${target} PROPERTIES LABELS limits)
endforeach()
