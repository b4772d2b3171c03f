anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_configs.c)
add_test(NAME ${target} COMMAND ${target})
set_tests_properties(${target} PROPERTIES LABELS core)

if(ANYSHAPE_CUDA AND ANYSHAPE_CUDA_INCLUDE)
    anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_engines.c anyshape_test_support)
    anyshape_device_test(${target} DEVICES cuda)
endif()
