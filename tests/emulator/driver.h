/* What the files that stand in for the CUDA driver share. */
#ifndef AS_EMULATOR_DRIVER_H
#define AS_EMULATOR_DRIVER_H

#pragma GCC visibility push(default)
#include "native/cuda/driver.h"
#pragma GCC visibility pop

#include "tests/emulator/faults.h"
#include "tests/emulator/machine.h"

/* A launch, a copy or a fill: what a stream runs and a graph's node holds. */
typedef struct work {
    launch kernel; /* if its entry is set */
    void *to;
    const void *from; /* NULL for a fill */
    size_t bytes;
    unsigned char fill;
} work;

#define FAIL_IF_TOLD()                                                                                       \
    if (refuses(&emulated_faults.refuse)) {                                                                  \
        return refuse(emulated_faults.is_lost ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_UNKNOWN,             \
                      "the test refuses it");                                                                \
    }

/* Each opens a function of the driver: it needs a current context, and holds the one lock until it returns.
 */
#define ENTER_DESTROYER()                                                                                    \
    __attribute__((cleanup(unlock_driver))) const bool has_context = lock_driver();                          \
    if (!has_context) {                                                                                      \
        return CUDA_ERROR_INVALID_CONTEXT;                                                                   \
    }
#define ENTER_DRIVER()                                                                                       \
    ENTER_DESTROYER()                                                                                        \
    FAIL_IF_TOLD()

/* device.c */
bool lock_driver(void);
void unlock_driver(const bool *has_context);
int emulated_arch(void);
int shared_limit_bytes(void);
/* Returns `result`. On this thread, cuGetErrorString then gives the text for it. */
__attribute__((format(printf, 2, 3))) CUresult refuse(CUresult result, const char *format, ...);

/* stream.c */
CUresult run_work(const work *job);
CUresult submit(CUstream stream, const work *job);
/* For a call that allocates, frees or waits. If a capture forbids that to this thread, the capture is spoilt.
 */
CUresult check_unsafe_call(const char *what);

/* module.c */
CUresult describe_launch(const CUDA_KERNEL_NODE_PARAMS *parameters, work *out);

/* graph.c: adds a node after the last one. */
CUresult append_node(CUgraph graph, const work *job);

#endif
