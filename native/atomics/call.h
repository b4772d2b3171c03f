/* A call of anyshape/atomics.h whose arguments have been checked, all but its lanes. */
#ifndef AS_ATOMICS_CALL_H
#define AS_ATOMICS_CALL_H

#include "anyshape/atomics.h"

/* Every pair of operation and type. All but the exchanges can also be reduced. */
#define AS_INTEGER_PAIRS(X, op) X(op, I32) X(op, U32) X(op, I64) X(op, U64)
#define AS_EXTREME_PAIRS(X, op) X(op, I32) X(op, I64) X(op, F32) X(op, F64) X(U##op, U32) X(U##op, U64)
#define AS_FADD_PAIRS(X) X(FADD, F16) X(FADD, BF16) X(FADD, F32) X(FADD, F64)
#define AS_EXCHANGE_PAIRS(X) AS_INTEGER_PAIRS(X, XCHG) X(XCHG, F32) X(XCHG, F64)
#define AS_REDUCE_PAIRS(X)                                                                                   \
    AS_INTEGER_PAIRS(X, ADD)                                                                                 \
    AS_INTEGER_PAIRS(X, AND)                                                                                 \
    AS_INTEGER_PAIRS(X, OR)                                                                                  \
    AS_INTEGER_PAIRS(X, XOR)                                                                                 \
    AS_FADD_PAIRS(X)                                                                                         \
    AS_EXTREME_PAIRS(X, MAX)                                                                                 \
    AS_EXTREME_PAIRS(X, MIN)

enum {
    AS_ATOMIC_OP_COUNT = AS_ATOMIC_XCHG + 1,
    AS_ATOMIC_DTYPE_COUNT = AS_U64 + 1,
    AS_ORDER_COUNT = AS_ORDER_RELAXED + 1
};

typedef enum as_call_kind {
    AS_CALL_LOAD,
    AS_CALL_STORE,
    AS_CALL_SWAP,
    AS_CALL_UPDATE,
    AS_CALL_REDUCE
} as_call_kind;

typedef struct as_atomic_call {
    as_call_kind kind;
    as_lanes lanes;
    as_atomic_op op; /* this and the type: in updates and reductions */
    as_dtype dtype;
    as_memory_order order;
    size_t cell_bytes;
    size_t alignment;   /* of cells, and of the arrays below */
    const void *values; /* also `other` of a load, and `desired` of a swap */
    const void *expected;
    void *old; /* also `out` of a load */
} as_atomic_call;

/* A status word is the complement of the lowest bad lane, shifted left by 2, with its fault in those bits. */
typedef enum as_lane_fault {
    AS_FAULT_NONE,
    AS_FAULT_INDEX,
    AS_FAULT_NULL,
    AS_FAULT_ALIGNMENT
} as_lane_fault;

as_status as_atomic_run_on_cpu(as_device *device, const as_atomic_call *call, as_error *error);
as_status as_atomic_run_on_cuda(as_device *device, const as_atomic_call *call, as_stream stream,
                                as_error *error);

#endif
