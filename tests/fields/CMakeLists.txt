get_target_property(built_with anyshape_fields_objects INTERFACE_COMPILE_DEFINITIONS)

# A test runs on the CPU and on a GPU if the build has the library that each needs there.
function(anyshape_fields_test name)
    cmake_parse_arguments(ARG "EMULATED" "CPU;GPU" "SOURCES" ${ARGN})
    anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.c
        anyshape_array_helpers anyshape_fields anyshape anyshape_test_support)
    target_sources(${target} PRIVATE ${ARG_SOURCES})
    set(devices)
    if(NOT ARG_CPU OR AS_HAVE_${ARG_CPU} IN_LIST built_with)
        list(APPEND devices cpu)
    endif()
    if(NOT ARG_GPU OR AS_HAVE_${ARG_GPU} IN_LIST built_with)
        list(APPEND devices cuda)
    endif()
    if(ARG_EMULATED)
        list(APPEND devices emulated)
    endif()
    anyshape_device_test(${target} DEVICES ${devices} LABELS fields)
endfunction()

anyshape_fields_test(elements EMULATED)
anyshape_fields_test(spectrum EMULATED)
anyshape_fields_test(random GPU CURAND)
anyshape_fields_test(sparse GPU CUSPARSE)
anyshape_fields_test(dense CPU LAPACKE GPU CUSOLVER)
anyshape_fields_test(fourier CPU FFTW GPU CUFFT SOURCES dft.c)
anyshape_fields_test(caches CPU FFTW GPU CUFFT)
anyshape_fields_test(wiener CPU FFTW GPU CUFFT
    SOURCES dft.c ${PROJECT_SOURCE_DIR}/native/fields/wiener/wiener.c)

# Without cuFFT around it, the fused kernel can also run on the emulator.
if(AS_HAVE_CUDA IN_LIST built_with)
    anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_columns.c
        anyshape_array_helpers anyshape_fields_objects anyshape_test_support)
    target_sources(${target} PRIVATE dft.c)
    anyshape_device_test(${target} DEVICES emulated cuda LABELS fields)
endif()

anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/test_version.c anyshape_fields)
add_test(NAME ${target} COMMAND ${target})
set_tests_properties(${target} PROPERTIES LABELS fields)

add_test(NAME fields_links COMMAND ${CMAKE_COMMAND}
    -DMAIN=$<TARGET_FILE:anyshape> -DFIELDS=$<TARGET_FILE:anyshape_fields> -DOBJDUMP=${CMAKE_OBJDUMP}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/links.cmake)
set_tests_properties(fields_links PROPERTIES LABELS fields)

if(AS_HAVE_FFTW IN_LIST built_with)
    set_property(TEST fields_caches.cpu APPEND PROPERTY LABELS threads)
    add_test(NAME fields_example COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:anyshape-wiener>
        -DSPECTRUM=${PROJECT_SOURCE_DIR}/native/fields/wiener/spectrum.txt
        -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/example -P ${CMAKE_CURRENT_SOURCE_DIR}/example.cmake)
    add_dependencies(fields_wiener anyshape-wiener)
    set_tests_properties(fields_example PROPERTIES LABELS fields)
endif()
