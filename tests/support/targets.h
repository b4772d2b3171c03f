/* GPUs as families see them, for tests and tools that have none. */
#ifndef AS_TESTS_TARGETS_H
#define AS_TESTS_TARGETS_H

#include "core/families/family.h"

/* An H100 for 90, an A100 for 80, and a card with less shared memory for any other. */
static inline as_target test_cuda_target(int arch) {
    if (arch == 90) {
        return (as_target){AS_DEVICE_CUDA, 90, 227 << 10, 132, 50 << 20, 3.0e6, {52e6, 385e6, 770e6, 770e6}};
    }
    return (as_target){AS_DEVICE_CUDA, arch,  (arch == 80 ? 163 : 99) << 10, 108,
                       40 << 20,       1.4e6, {15e6, 112e6, 225e6, 225e6}};
}

#endif
