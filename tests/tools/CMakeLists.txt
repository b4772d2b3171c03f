# The first two are programs that tests/js runs.
foreach(name IN ITEMS make_plan answer)
    add_executable(tools_${name} ${name}.c)
    set_target_properties(tools_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(tools_${name} PRIVATE anyshape_check)
endforeach()

add_library(tools_edits STATIC edits.c)
target_link_libraries(tools_edits PUBLIC anyshape_check)

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_faults.c anyshape_allocations tools_edits)
add_test(NAME ${target} COMMAND ${target})

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_explain.c runtime_fixture)
anyshape_device_test(${target} DEVICES cpu)

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_plan_match.c anyshape_runtime)
add_test(NAME ${target} COMMAND ${target})

add_library(tools_edited_sessions STATIC edited_sessions.c)
target_link_libraries(tools_edited_sessions PUBLIC runtime_fixture tools_edits)

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_edited_plans.c tools_edited_sessions)
anyshape_device_test(${target} DEVICES cpu cuda)
anyshape_device_test(${target} DEVICES emulated LABELS long)

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_edited_engines.c tools_edited_sessions)
anyshape_device_test(${target} DEVICES cuda)
