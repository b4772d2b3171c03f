# The execution provider needs only ONNX Runtime's headers: the process that loads it hands it the functions.
set(roots ${ONNXRUNTIME_ROOT} ENV ONNXRUNTIME_ROOT ${PROJECT_SOURCE_DIR}/.tools/onnxruntime ENV CONDA_PREFIX)
find_path(ANYSHAPE_ONNXRUNTIME_INCLUDE onnxruntime_ep_c_api.h HINTS ${roots}
    PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session onnxruntime onnxruntime/core/session)
if(ANYSHAPE_ONNXRUNTIME_INCLUDE)
    file(STRINGS ${ANYSHAPE_ONNXRUNTIME_INCLUDE}/onnxruntime_c_api.h version REGEX "^#define ORT_API_VERSION ")
    string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(NOT ANYSHAPE_ONNXRUNTIME_INCLUDE OR version LESS 24)
    unset(ANYSHAPE_ONNXRUNTIME_INCLUDE CACHE)
    message(STATUS "Left out: the ONNX Runtime provider (no headers of 1.24 or later were found; set ONNXRUNTIME_ROOT)")
    return()
endif()

# The main library exports only its API, so the core's arena, errors and text are linked again here.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(anyshape_onnxruntime MODULE ${sources})
target_include_directories(anyshape_onnxruntime SYSTEM PRIVATE ${ANYSHAPE_ONNXRUNTIME_INCLUDE})
target_compile_definitions(anyshape_onnxruntime PRIVATE _GNU_SOURCE)
target_link_libraries(anyshape_onnxruntime PRIVATE anyshape anyshape_core Threads::Threads)
target_link_options(anyshape_onnxruntime PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(anyshape_onnxruntime PROPERTIES INSTALL_RPATH $ORIGIN)
