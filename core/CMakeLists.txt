file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(anyshape_core STATIC ${sources})
include(${PROJECT_SOURCE_DIR}/cmake/KernelIdentity.cmake)
anyshape_identify_kernels(anyshape_core)
target_include_directories(anyshape_core PUBLIC ${PROJECT_SOURCE_DIR} include)
# Fused multiply-adds would make the native and the WebAssembly core round differently.
target_compile_options(anyshape_core PRIVATE -ffp-contract=off)
target_link_libraries(anyshape_core PUBLIC m)
