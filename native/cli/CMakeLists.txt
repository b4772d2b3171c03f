# The commands are a library, so that tests can call their parts.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(anyshape_commands STATIC ${sources})
target_link_libraries(anyshape_commands PUBLIC anyshape_runtime)

# The benchmark opens oneDNN at run time. One that is found now is among the places that it tries.
find_library(ANYSHAPE_ONEDNN_LIBRARY libdnnl.so.3 HINTS ${DNNL_ROOT} ENV DNNLROOT ENV CONDA_PREFIX /opt/onednn
    PATH_SUFFIXES lib)
set_source_files_properties(bench/peer_onednn.c PROPERTIES
    COMPILE_DEFINITIONS AS_ONEDNN_LIBRARY="${ANYSHAPE_ONEDNN_LIBRARY}")

add_executable(anyshape_program main.c)
target_link_libraries(anyshape_program PRIVATE anyshape_commands)
set_target_properties(anyshape_program PROPERTIES OUTPUT_NAME anyshape)
