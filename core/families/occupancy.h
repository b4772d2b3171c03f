/* How many blocks fit on a GPU's multiprocessor. These sizes hold from sm_80 on. */
#ifndef AS_FAMILIES_OCCUPANCY_H
#define AS_FAMILIES_OCCUPANCY_H

#include "core/base/integer.h"
#include "core/families/family.h"

enum {
    AS_UNIT_REGISTERS = 65536,
    AS_RESERVED_SHARED_BYTES = 1024 /* by the driver, for each block */
};

/* `registers` are those of one thread. */
static inline int64_t as_blocks_by_registers(int64_t threads, int64_t registers) {
    return AS_UNIT_REGISTERS / (threads * as_round_up(registers, 8));
}

static inline int64_t as_blocks_by_shared(const as_target *target, int64_t shared_bytes) {
    return (target->shared_bytes + AS_RESERVED_SHARED_BYTES) / (shared_bytes + AS_RESERVED_SHARED_BYTES);
}

/* The most shared memory that each block may have, if `blocks` of them are to share a multiprocessor. */
static inline int64_t as_shared_bytes_for(const as_target *target, int64_t blocks) {
    return (target->shared_bytes + AS_RESERVED_SHARED_BYTES) / blocks - AS_RESERVED_SHARED_BYTES;
}

#endif
