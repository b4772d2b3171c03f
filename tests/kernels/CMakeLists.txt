# A file for each folder of CUDA convolution families.
file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
    anyshape_test_program(${source} anyshape_test_support)
    anyshape_device_test(${target} DEVICES cuda emulated LABELS kernels)
endforeach()
anyshape_device_test(kernels_general DEVICES cpu LABELS kernels)

if(ANYSHAPE_CUDA AND ANYSHAPE_CUDA_INCLUDE)
    anyshape_test_program(${CMAKE_CURRENT_SOURCE_DIR}/compile_kernels.c anyshape_test_support)
endif()
