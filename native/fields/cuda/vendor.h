/* NVIDIA's libraries, each opened on first use, and the parts of the GPU's backend that they provide. */
#ifndef AS_FIELDS_CUDA_VENDOR_H
#define AS_FIELDS_CUDA_VENDOR_H

#include <stdatomic.h>

#include "native/fields/backend.h"
#include "native/system/library.h"

/* AS_UNAVAILABLE if the build lacked the library's header, or the machine lacks the library. */
as_status as_curand_draw(const as_call *call, const as_draw *draw);
as_status as_cufft_transform(const as_call *call, const as_transform *transform);
as_status as_cusparse_product(const as_call *call, const as_sparse_product *product);
as_status as_cusolver_dense(const as_call *call, const as_dense *dense);

/* The library's own kernel that follows cuRAND for f64. */
as_status as_cuda_widen(const as_call *call, const as_widen_arguments *job);

typedef struct as_vendor {
    const char *title; /* "cuFFT" */
    const char *file;  /* with the major version of the header: "libcufft.so.12" */
    const as_symbol *symbols;
    size_t symbol_count;
    void *table;       /* a pointer for each symbol, and nothing else */
    int out_of_memory; /* its status for that */
    atomic_bool is_open;
} as_vendor;

#define AS_VENDOR_MAX_SYMBOLS 64
#define AS_VENDOR_MEMBER(name) __typeof__(name) *(name);
#define AS_VENDOR_FILE(stem, major) "lib" stem ".so." AS_SYMBOL_TEXT(major)

as_status as_vendor_open(as_vendor *vendor, as_error *error);

/* AS_OK for a result of 0. The rest of the arguments say what was tried, and at which size. */
as_status as_vendor_check(const as_call *call, const as_vendor *vendor, int result, const char *format, ...)
    AS_PRINTF(4, 5);

/* False once the process exits: a device may then be closed after the libraries have torn themselves down. */
bool as_vendors_are_alive(void);

/* For a library whose header the build lacked. */
as_status as_vendor_left_out(const as_call *call, const char *title);

#endif
