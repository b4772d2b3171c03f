find_path(ANYSHAPE_CUDA_INCLUDE cuda.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
find_program(ANYSHAPE_EMULATOR_COMPILER NAMES g++ c++ clang++)
if(NOT ANYSHAPE_CUDA OR NOT ANYSHAPE_CUDA_INCLUDE OR NOT ANYSHAPE_EMULATOR_COMPILER
   OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    return()
endif()
find_package(Threads REQUIRED)

add_library(anyshape_emulator SHARED
    device.c entries.c fiber.c files.c graph.c matrices.c meetings.c memory.c module.c nvrtc.c scheduler.c
    shared.c stream.c)
target_include_directories(anyshape_emulator PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/core/include)
target_include_directories(anyshape_emulator SYSTEM PUBLIC ${ANYSHAPE_CUDA_INCLUDE})
target_compile_definitions(anyshape_emulator PRIVATE _GNU_SOURCE
    EMULATOR_COMPILER="${ANYSHAPE_EMULATOR_COMPILER}" EMULATOR_INCLUDE="${CMAKE_CURRENT_SOURCE_DIR}/include")
# The sanitizers cannot follow a switch of stacks.
target_compile_options(anyshape_emulator PRIVATE -O2 -mf16c -mfma -fno-strict-aliasing -fno-sanitize=all)
target_link_options(anyshape_emulator PRIVATE -Wl,-Bsymbolic -Wl,-z,nodelete)
target_link_libraries(anyshape_emulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_emulator.c anyshape_emulator)
target_sources(${target} PRIVATE files.c)
target_compile_definitions(${target} PRIVATE _GNU_SOURCE SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
add_test(NAME emulator COMMAND ${target})
set_tests_properties(emulator PROPERTIES LABELS emulated)
