/*
 * The part of oneDNN's C interface that the benchmark calls. It is fixed within version 3, and is declared
 * here so that a program built without oneDNN finds one that is installed later.
 */
#ifndef AS_CLI_BENCH_ONEDNN_H
#define AS_CLI_BENCH_ONEDNN_H

#include <stddef.h>
#include <stdint.h>

enum {
    ONEDNN_SUCCESS = 0,
    ONEDNN_CPU = 1,
    ONEDNN_IN_ORDER = 1,
    ONEDNN_F16 = 1,
    ONEDNN_BF16 = 2,
    ONEDNN_F32 = 3,
    ONEDNN_ANY_FORMAT = 1,
    ONEDNN_TRAINING = 64,
    ONEDNN_INFERENCE = 96,
    ONEDNN_DIRECT = 1,
    ONEDNN_QUERY_NAME = 8,
    ONEDNN_QUERY_ARGUMENT = 255,
    ONEDNN_SOURCE = 1,
    ONEDNN_DESTINATION = 17,
    ONEDNN_WEIGHTS = 33,
    ONEDNN_GRADIENT = 128, /* added to one of the three before */
    ONEDNN_MAX_RANK = 12
};

typedef struct onednn_engine onednn_engine;
typedef struct onednn_stream onednn_stream;
typedef struct onednn_layout onednn_layout; /* a memory descriptor */
typedef struct onednn_memory onednn_memory;
typedef struct onednn_choice onednn_choice; /* a primitive descriptor */
typedef struct onednn_primitive onednn_primitive;

typedef struct onednn_version {
    int major, minor, patch;
} onednn_version;

typedef struct onednn_argument {
    int role;
    onednn_memory *memory;
} onednn_argument;

#define ONEDNN_WINDOW                                                                                        \
    const int64_t *strides, const int64_t *gaps, const int64_t *pad_before, const int64_t *pad_after

#define ONEDNN_FUNCTIONS(X)                                                                                  \
    X(const onednn_version *, version, void)                                                                 \
    X(int, set_primitive_cache_capacity, int capacity)                                                       \
    X(int, engine_create, onednn_engine **out, int kind, size_t index)                                       \
    X(int, engine_destroy, onednn_engine *engine)                                                            \
    X(int, stream_create, onednn_stream **out, onednn_engine *engine, unsigned flags)                        \
    X(int, stream_wait, onednn_stream *stream)                                                               \
    X(int, stream_destroy, onednn_stream *stream)                                                            \
    X(int, memory_desc_create_with_tag, onednn_layout **out, int rank, const int64_t *dims, int type,        \
      int tag)                                                                                               \
    X(int, memory_desc_create_with_strides, onednn_layout **out, int rank, const int64_t *dims, int type,    \
      const int64_t *strides)                                                                                \
    X(size_t, memory_desc_get_size, const onednn_layout *layout)                                             \
    X(int, memory_desc_destroy, onednn_layout *layout)                                                       \
    X(int, memory_create, onednn_memory **out, const onednn_layout *layout, onednn_engine *engine,           \
      void *data)                                                                                            \
    X(int, memory_destroy, onednn_memory *memory)                                                            \
    X(int, convolution_forward_primitive_desc_create, onednn_choice **out, onednn_engine *engine, int use,   \
      int algorithm, const onednn_layout *x, const onednn_layout *w, const onednn_layout *bias,              \
      const onednn_layout *y, ONEDNN_WINDOW, const void *attributes)                                         \
    X(int, convolution_backward_data_primitive_desc_create, onednn_choice **out, onednn_engine *engine,      \
      int algorithm, const onednn_layout *x, const onednn_layout *w, const onednn_layout *y, ONEDNN_WINDOW,  \
      const onednn_choice *forward, const void *attributes)                                                  \
    X(int, convolution_backward_weights_primitive_desc_create, onednn_choice **out, onednn_engine *engine,   \
      int algorithm, const onednn_layout *x, const onednn_layout *w, const onednn_layout *bias,              \
      const onednn_layout *y, ONEDNN_WINDOW, const onednn_choice *forward, const void *attributes)           \
    X(int, reorder_primitive_desc_create, onednn_choice **out, const onednn_layout *from,                    \
      onednn_engine *from_engine, const onednn_layout *to, onednn_engine *to_engine, const void *attributes) \
    X(int, primitive_desc_next_impl, onednn_choice *choice)                                                  \
    X(int, primitive_desc_query, const onednn_choice *choice, int what, int index, void *out)                \
    X(const onednn_layout *, primitive_desc_query_md, const onednn_choice *choice, int what, int index)      \
    X(int, primitive_desc_destroy, onednn_choice *choice)                                                    \
    X(int, primitive_create, onednn_primitive **out, const onednn_choice *choice)                            \
    X(int, primitive_execute, const onednn_primitive *primitive, onednn_stream *stream, int count,           \
      const onednn_argument *arguments)                                                                      \
    X(int, primitive_destroy, onednn_primitive *primitive)

/* Each stands for dnnl_<name>. The destroyers accept NULL. */
typedef struct onednn_functions {
#define ONEDNN_MEMBER(result, name, ...) result (*(name))(__VA_ARGS__);
    ONEDNN_FUNCTIONS(ONEDNN_MEMBER)
#undef ONEDNN_MEMBER
} onednn_functions;

#endif
