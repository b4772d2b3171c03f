# A file for each folder of CUDA convolution families, and one that holds the three passes to each other.
file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
    anyshape_test_program(${source} anyshape_test_support)
    anyshape_device_test(${target} DEVICES cuda emulated LABELS kernels)
endforeach()
anyshape_device_test(conv_kernels_general DEVICES cpu LABELS kernels)
anyshape_device_test(conv_kernels_adjoint DEVICES cpu LABELS kernels)
