# Each file named test_*.c is a program, and a test named after its folder and file.
add_library(anyshape_check STATIC support/check.c support/check_main.c)
# Tables of cases leave out the fields that they do not need.
target_compile_options(anyshape_check PUBLIC -Wno-missing-field-initializers)
target_link_libraries(anyshape_check PUBLIC anyshape_core)

# A program that links this has its allocations counted, and may refuse them.
add_library(anyshape_allocations OBJECT support/allocations.c)
target_link_libraries(anyshape_allocations PUBLIC anyshape_core)
set(wrapped malloc calloc realloc aligned_alloc posix_memalign free as_arena_allocate as_arena_string as_arena_grow)
list(TRANSFORM wrapped PREPEND -Wl,--wrap=)
target_link_options(anyshape_allocations INTERFACE ${wrapped})

file(GLOB support CONFIGURE_DEPENDS support/*.c)
list(FILTER support EXCLUDE REGEX "/(allocations|check|check_main)\\.c$")
add_library(anyshape_test_support STATIC ${support})
target_link_libraries(anyshape_test_support PUBLIC anyshape_commands anyshape_check)
target_compile_definitions(anyshape_test_support PRIVATE
    TEST_CACHE="${PROJECT_BINARY_DIR}/kernel-cache"
    TEST_EMULATOR="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libanyshape_emulator.so")

# Builds `source` as build/tests/<folder>_<name>, and sets `target` to that name.
function(anyshape_test_program source)
    cmake_path(GET source STEM name)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    string(REGEX REPLACE "^test_" "${folder}_" target ${name})
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE anyshape_check ${ARGN})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    set(target ${target} PARENT_SCOPE)
endfunction()

# Runs a program once for each of DEVICES (cpu, cuda, emulated), which it opens with test_device().
# A test on cuda has the label gpu, and is skipped where there is none.
function(anyshape_device_test target)
    cmake_parse_arguments(ARG "" "" "DEVICES;LABELS" ${ARGN})
    foreach(device IN LISTS ARG_DEVICES)
        if(device STREQUAL emulated AND NOT TARGET anyshape_emulator)
            continue()
        elseif(device STREQUAL emulated)
            add_dependencies(${target} anyshape_emulator)
        endif()
        string(REPLACE cuda gpu label ${device})
        add_test(NAME ${target}.${device} COMMAND ${target})
        set_tests_properties(${target}.${device} PROPERTIES
            LABELS "${label};${ARG_LABELS}" SKIP_RETURN_CODE 77 ENVIRONMENT ANYSHAPE_TEST_DEVICE=${device})
    endforeach()
endfunction()

# Each folder says what it needs, and the target tests_<folder> builds that.
# The emulator goes first, as the others ask whether it is there.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
list(PREPEND folders ${CMAKE_CURRENT_SOURCE_DIR}/emulator)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
    add_subdirectory(${folder})
    cmake_path(GET folder FILENAME area)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    add_custom_target(tests_${area})
    if(targets)
        add_dependencies(tests_${area} ${targets})
    endif()
endforeach()

# What the tests in Python and JavaScript load or run.
add_custom_target(script_test_programs)
add_dependencies(script_test_programs anyshape anyshape_program tools_answer tools_make_plan)
foreach(optional anyshape_emulator anyshape_onnxruntime anyshape_stub_nvrtc)
    if(TARGET ${optional})
        add_dependencies(script_test_programs ${optional})
    endif()
endforeach()
