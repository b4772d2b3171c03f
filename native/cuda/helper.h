/*
 * Compiling in the helper program anyshape-compiler, because NVRTC has been seen to crash, and to loop for
 * ever, on valid source. It is started by posix_spawn, which runs none of the host program's fork handlers.
 */
#ifndef AS_CUDA_HELPER_H
#define AS_CUDA_HELPER_H

#include <sys/types.h>

#include "native/cuda/nvrtc.h"

/*
 * Set the first two fields and zero the rest. The process starts with the first kernel and serves the later
 * ones. One thread must make all the calls, as the system kills the process when that thread ends.
 */
typedef struct as_helper {
    const as_nvrtc *nvrtc;
    int cpu_seconds; /* for each kernel */

    pid_t process; /* 0 while none runs */
    int socket;
    struct as_helper *next;
} as_helper;

/*
 * Fails as as_nvrtc_compile does; a crash or the end of its time is an AS_COMPILE_ERROR. It compiles in this
 * process if the helper cannot be started, or if ANYSHAPE_NO_FORK is set.
 */
as_status as_helper_compile(as_helper *helper, const as_nvrtc_input *input, as_text *cubin, as_error *error);
/* Waits for the process to end, if one runs. */
void as_helper_stop(as_helper *helper);

/* Where the program is, relative to the library or program that holds this code. */
bool as_helper_find(char path[PATH_MAX]);

#endif
