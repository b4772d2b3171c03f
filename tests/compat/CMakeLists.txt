add_test(NAME compat_unedited COMMAND sha256sum --check --quiet v1.sha256 v2.sha256
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(compat_unedited PROPERTIES LABELS compat)

# The clients read their files from the folder that they run in, and write there.
file(COPY v1/files/ DESTINATION v1)
file(GLOB clients v1/c/*.c)
foreach(source IN LISTS clients)
    cmake_path(GET source STEM name)
    set(target compat_${name})
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE anyshape_fields m)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${target} COMMAND ${target} WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/v1)
    set_tests_properties(${target} PROPERTIES LABELS compat)
endforeach()
