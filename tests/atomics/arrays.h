/* Short-lived arrays on test_device(). */
#ifndef AS_TESTS_ATOMICS_ARRAYS_H
#define AS_TESTS_ATOMICS_ARRAYS_H

#include "anyshape/atomics.h"
#include "tests/support/device.h"

/* All of these last until drop_arrays(). */
void *host_zeros(size_t bytes);
void *to_device(const void *host, size_t bytes);
void *device_filled(uint8_t byte, size_t bytes);
void *to_host(const void *device, size_t bytes);
void drop_arrays(void);

#define ON_DEVICE(array) to_device(array, sizeof(array))

/* Element `index` of an array of up to 8 bytes each, zero-extended. */
uint64_t bits_at(const void *array, size_t bytes, int64_t index);
void set_bits(void *array, size_t bytes, int64_t index, uint64_t bits);

/* Lanes with 64-bit indices, which are copied to the device like the mask. That may be NULL. */
as_lanes indexed_lanes(void *base, int64_t length, const int64_t *indices, const uint8_t *mask,
                       int64_t count);
/* The same lanes by their addresses. */
as_lanes addressed_lanes(void *base, size_t cell_bytes, const int64_t *indices, const uint8_t *mask,
                         int64_t count);

#endif
