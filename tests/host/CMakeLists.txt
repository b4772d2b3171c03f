# What the library must not do to the program that it lives in.
anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_forks.c runtime_fixture)
anyshape_device_test(${target} DEVICES cpu LABELS host)

if(NOT ANYSHAPE_CUDA OR NOT ANYSHAPE_CUDA_INCLUDE)
    return()
endif()

add_library(anyshape_stub_nvrtc MODULE stub_nvrtc.c)
target_include_directories(anyshape_stub_nvrtc SYSTEM PRIVATE ${ANYSHAPE_CUDA_INCLUDE})
target_compile_definitions(anyshape_stub_nvrtc PRIVATE _GNU_SOURCE)
target_compile_options(anyshape_stub_nvrtc PRIVATE -fno-sanitize=all)

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_helper.c anyshape_test_support)
target_compile_definitions(${target} PRIVATE STUB_NVRTC="$<TARGET_FILE:anyshape_stub_nvrtc>")
add_dependencies(${target} anyshape_stub_nvrtc)
anyshape_device_test(${target} DEVICES cpu LABELS host)

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_cuda_state.c runtime_fixture anyshape_fields)
anyshape_device_test(${target} DEVICES cuda emulated LABELS host)
