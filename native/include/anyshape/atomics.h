/*
 * Masked gathers, scatters and atomic operations over vectors of addresses. docs/atomics.md is the guide.
 *
 * Any thread may call these, also on cells that other threads are updating. All arrays are in the device's
 * memory and have one element for each lane; those that a call writes must not overlap the others or the
 * cells.
 *
 * On the CPU a call works before it returns. A lane with a bad index or address fails the call, and then
 * nothing is written. On CUDA a call is queued on the stream, which may be capturing; such a lane is skipped
 * as if masked off, and recorded in the status word. A call with no lanes only compiles the kernel that it
 * would use.
 */
#ifndef ANYSHAPE_ATOMICS_H
#define ANYSHAPE_ATOMICS_H

#include "anyshape.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum as_atomic_op {
    AS_ATOMIC_ADD = 0, /* ADD, AND, OR and XOR: i32, u32, i64, u64. A signed sum wraps. */
    AS_ATOMIC_AND,
    AS_ATOMIC_OR,
    AS_ATOMIC_XOR,
    AS_ATOMIC_FADD, /* f16, bf16, f32, f64 */
    AS_ATOMIC_MAX,  /* MAX and MIN: i32, i64, f32, f64. -0 is below +0, and the first NaN wins and stays. */
    AS_ATOMIC_MIN,
    AS_ATOMIC_UMAX, /* UMAX and UMIN: u32, u64 */
    AS_ATOMIC_UMIN,
    AS_ATOMIC_XCHG /* i32, u32, i64, u64, f32, f64 */
} as_atomic_op;

typedef enum as_memory_order {
    AS_ORDER_ACQ_REL = 0,
    AS_ORDER_ACQUIRE,
    AS_ORDER_RELEASE,
    AS_ORDER_RELAXED
} as_memory_order;

/* The cell of each lane: either `addresses`, or `base`, `length` and `indices`. New fields go last. */
typedef struct as_lanes {
    uint32_t struct_size;
    as_dtype index_dtype; /* i32, u32, i64 or u64 */
    uint64_t count;
    void *const *addresses;
    void *base;
    uint64_t length; /* in cells; an index must be from 0 to length - 1 */
    const void *indices;
    const uint8_t
        *mask;        /* NULL: all lanes. A lane whose byte is 0 touches no cell, and may have any index. */
    uint64_t *status; /* for CUDA, or NULL: a word of device memory, 0 at first. See as_atomic_check. */
} as_lanes;
#define AS_LANES_INIT                                                                                        \
    { sizeof(as_lanes), AS_I64, 0, NULL, NULL, 0, NULL, NULL, NULL }

/* Plain copies of cells of any width and alignment. Masked-off lanes get `other`, or zeros if that is NULL.
 */
AS_API as_status as_atomic_load(as_device *device, const as_lanes *lanes, size_t cell_bytes,
                                const void *other, void *out, as_stream stream, as_error *error);
AS_API as_status as_atomic_store(as_device *device, const as_lanes *lanes, size_t cell_bytes,
                                 const void *values, as_stream stream, as_error *error);

/* cell = op(cell, value). `old` may be NULL; it gets what each lane found, and 0 for a masked-off lane. */
AS_API as_status as_atomic_update(as_device *device, const as_lanes *lanes, as_atomic_op op, as_dtype dtype,
                                  as_memory_order order, const void *values, void *old, as_stream stream,
                                  as_error *error);

/* Sets each cell of 1, 2, 4 or 8 bytes to `desired` if it has the bits of `expected`. `old` is as above. */
AS_API as_status as_atomic_compare_swap(as_device *device, const as_lanes *lanes, size_t cell_bytes,
                                        as_memory_order order, const void *expected, const void *desired,
                                        void *old, as_stream stream, as_error *error);

/*
 * A relaxed update without old values, for any operation but XCHG. It stays fast when lanes share cells, by
 * combining their values first: others may see fewer steps, and a float sum may be grouped in any way.
 */
AS_API as_status as_atomic_reduce(as_device *device, const as_lanes *lanes, as_atomic_op op, as_dtype dtype,
                                  const void *values, as_stream stream, as_error *error);

/* Waits for the stream. If calls have skipped lanes, it names the lowest in an error, and clears the word. */
AS_API as_status as_atomic_check(as_device *device, uint64_t *status, as_stream stream, as_error *error);

#ifdef __cplusplus
}
#endif

#endif
