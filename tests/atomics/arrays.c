#include "tests/atomics/arrays.h"

#include <stdlib.h>
#include <string.h>

static struct {
    void *memory;
    bool on_device;
} held[256];
static size_t held_count;

static void *hold(void *memory, bool on_device) {
    CHECK(memory && held_count < AS_COUNT(held));
    held[held_count].memory = memory;
    held[held_count++].on_device = on_device;
    return memory;
}

void drop_arrays(void) {
    for (; held_count > 0; held_count--) {
        if (held[held_count - 1].on_device) {
            as_device_free(test_device(), held[held_count - 1].memory, NULL);
        } else {
            free(held[held_count - 1].memory);
        }
    }
}

void *host_zeros(size_t bytes) {
    return hold(calloc(bytes + 1, 1), false);
}

void *to_device(const void *host, size_t bytes) {
    void *memory;
    CHECK_OK(as_device_allocate(test_device(), bytes, NULL, &memory, &test_error));
    CHECK_OK(as_device_upload(test_device(), memory, host, bytes, NULL, &test_error));
    return hold(memory, true);
}

void *device_filled(uint8_t byte, size_t bytes) {
    return to_device(memset(host_zeros(bytes), byte, bytes), bytes);
}

void *to_host(const void *device, size_t bytes) {
    void *host = host_zeros(bytes);
    CHECK_OK(as_device_download(test_device(), host, device, bytes, NULL, &test_error));
    return host;
}

uint64_t bits_at(const void *array, size_t bytes, int64_t index) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + (size_t)index * bytes, bytes);
    return bits;
}

void set_bits(void *array, size_t bytes, int64_t index, uint64_t bits) {
    memcpy((char *)array + (size_t)index * bytes, &bits, bytes);
}

as_lanes indexed_lanes(void *base, int64_t length, const int64_t *indices, const uint8_t *mask,
                       int64_t count) {
    as_lanes lanes = AS_LANES_INIT;
    lanes.count = (uint64_t)count;
    lanes.base = base;
    lanes.length = (uint64_t)length;
    lanes.indices = to_device(indices, (size_t)count * sizeof *indices);
    lanes.mask = mask ? to_device(mask, (size_t)count) : NULL;
    return lanes;
}

as_lanes addressed_lanes(void *base, size_t cell_bytes, const int64_t *indices, const uint8_t *mask,
                         int64_t count) {
    uint64_t *addresses = host_zeros((size_t)count * sizeof *addresses);
    for (int64_t lane = 0; lane < count; lane++) {
        addresses[lane] = (uintptr_t)base + (uint64_t)indices[lane] * cell_bytes;
    }
    as_lanes lanes = AS_LANES_INIT;
    lanes.count = (uint64_t)count;
    lanes.addresses = (void *const *)to_device(addresses, (size_t)count * sizeof *addresses);
    lanes.mask = mask ? to_device(mask, (size_t)count) : NULL;
    return lanes;
}
