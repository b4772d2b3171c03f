anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_layer_file.c anyshape_test_support)
add_test(NAME ${target} COMMAND ${target})
set_tests_properties(${target} PROPERTIES LABELS cli)
