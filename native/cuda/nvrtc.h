/*
 * NVRTC in this process, which needs no GPU. The library and its helper program both use this.
 * ANYSHAPE_NVRTC names the only file to consider.
 */
#ifndef AS_CUDA_NVRTC_H
#define AS_CUDA_NVRTC_H

#include <limits.h>
#include <nvrtc.h>

#include "core/base/text.h"

#define AS_NVRTC_FUNCTIONS(X)                                                                                \
    X(nvrtcVersion)                                                                                          \
    X(nvrtcGetNumSupportedArchs)                                                                             \
    X(nvrtcGetSupportedArchs)                                                                                \
    X(nvrtcGetErrorString)                                                                                   \
    X(nvrtcCreateProgram)                                                                                    \
    X(nvrtcDestroyProgram)                                                                                   \
    X(nvrtcCompileProgram)                                                                                   \
    X(nvrtcGetProgramLogSize)                                                                                \
    X(nvrtcGetProgramLog)                                                                                    \
    X(nvrtcGetCUBINSize)                                                                                     \
    X(nvrtcGetCUBIN)

enum {
    AS_MAX_HEADERS = 64,
    AS_MAX_OPTIONS = 8
};

typedef struct as_nvrtc {
#define AS_MEMBER(name) __typeof__(name) *(name);
    AS_NVRTC_FUNCTIONS(AS_MEMBER)
#undef AS_MEMBER
    int major, minor;
    char version[48]; /* "NVRTC 13.0" */
    char path[PATH_MAX];
} as_nvrtc;

/* All that NVRTC is given for one module. */
typedef struct as_nvrtc_input {
    const char *name, *text;
    int header_count, option_count;
    const char *header_names[AS_MAX_HEADERS], *header_texts[AS_MAX_HEADERS];
    const char *options[AS_MAX_OPTIONS];
} as_nvrtc_input;

/*
 * Opens the newest NVRTC whose code a driver of this version (12030 for 12.3) loads, and that knows `arch`.
 * AS_UNAVAILABLE says what to install. `package_folders` is that of as_device_options.
 */
as_status as_nvrtc_choose(int driver_version, int32_t arch, const char *package_folders, as_nvrtc *out,
                          as_error *error);
/* Opens the file that as_nvrtc_choose chose in another process. */
as_status as_nvrtc_open(const char *path, as_nvrtc *out, as_error *error);

/*
 * Safe on several threads. `log` may be NULL. Only a failure that the source causes is an AS_COMPILE_ERROR;
 * any other has the path AS_COMPILER_FAULT.
 */
as_status as_nvrtc_compile(const as_nvrtc *nvrtc, const as_nvrtc_input *input, as_text *cubin, as_text *log,
                           as_error *error);

#endif
