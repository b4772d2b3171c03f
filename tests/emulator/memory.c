/* Device memory. An allocation starts as poison, and lies between two pages that may not be touched. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/emulator/driver.h"

#define TOTAL_BYTES ((size_t)4 << 30)

enum {
    ALIGNMENT = 256
};

typedef struct allocation {
    struct allocation *next;
    unsigned char *pages, *start;
    size_t open_bytes, bytes;
} allocation;

static allocation *allocations;
static size_t used_bytes;

static size_t round_up(size_t bytes, size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    FAIL_IF_TOLD();
    (void)device;
    *bytes = TOTAL_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    ENTER_DRIVER();
    if (check_unsafe_call("an allocation") != CUDA_SUCCESS) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    if (bytes == 0) {
        return refuse(CUDA_ERROR_INVALID_VALUE, "an allocation of 0 bytes");
    }
    allocation *record = bytes <= TOTAL_BYTES - used_bytes ? malloc(sizeof *record) : NULL;
    if (!record) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    const size_t open_bytes = round_up(bytes, PAGE_BYTES);
    unsigned char *pages =
        mmap(NULL, open_bytes + 2 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + PAGE_BYTES, open_bytes, PROT_READ | PROT_WRITE) != 0) {
        free(record);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    memset(pages + PAGE_BYTES, POISON, open_bytes);
    unsigned char *start = pages + PAGE_BYTES + open_bytes - round_up(bytes, ALIGNMENT);
    *record = (allocation){allocations, pages, start, open_bytes, bytes};
    allocations = record;
    used_bytes += bytes;
    *address = (CUdeviceptr)start;
    emulated_faults.held++;
    return CUDA_SUCCESS;
}

/* Callers cannot act on a failure to free, so a write beside the allocation ends the program. */
CUresult cuMemFree(CUdeviceptr address) {
    ENTER_DESTROYER();
    if (check_unsafe_call("freeing memory") != CUDA_SUCCESS) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    allocation **link = &allocations;
    while (*link && (CUdeviceptr)(*link)->start != address) {
        link = &(*link)->next;
    }
    allocation *record = *link;
    if (!record) {
        return address ? refuse(CUDA_ERROR_INVALID_VALUE, "%#llx was not allocated", address) : CUDA_SUCCESS;
    }
    if (!is_poison(record->pages + PAGE_BYTES, record->start - record->pages - PAGE_BYTES) ||
        !is_poison(record->start + record->bytes, round_up(record->bytes, ALIGNMENT) - record->bytes)) {
        fprintf(stderr, "emulator: something wrote just outside an allocation of %zu bytes\n", record->bytes);
        abort();
    }
    munmap(record->pages, record->open_bytes + 2 * PAGE_BYTES);
    used_bytes -= record->bytes;
    *link = record->next;
    free(record);
    emulated_faults.held--;
    return CUDA_SUCCESS;
}

/* The emulated device's memory is the host's anyway. */
CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
    (void)flags;
    return cuMemAlloc((CUdeviceptr *)address, bytes);
}

CUresult cuMemFreeHost(void *address) {
    return cuMemFree((CUdeviceptr)address);
}

/* NULL unless all the bytes are in one allocation. */
static void *resolve(CUdeviceptr address, size_t bytes) {
    for (const allocation *record = allocations; record; record = record->next) {
        const size_t offset = address - (CUdeviceptr)record->start;
        if (offset <= record->bytes && bytes <= record->bytes - offset) {
            return record->start + offset;
        }
    }
    return NULL;
}

static CUresult transfer(CUstream stream, const work *job, bool has_source) {
    if (job->bytes == 0) {
        return CUDA_SUCCESS;
    }
    if (!job->to || (has_source && !job->from)) {
        return refuse(CUDA_ERROR_INVALID_VALUE, "%zu bytes do not lie within one allocation", job->bytes);
    }
    return submit(stream, job);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    ENTER_DRIVER();
    return transfer(stream, &(work){.to = resolve(to, bytes), .from = from, .bytes = bytes}, true);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER_DRIVER();
    return transfer(stream, &(work){.to = to, .from = resolve(from, bytes), .bytes = bytes}, true);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER_DRIVER();
    const work job = {.to = resolve(to, bytes), .from = resolve(from, bytes), .bytes = bytes};
    return transfer(stream, &job, true);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream) {
    ENTER_DRIVER();
    return transfer(stream, &(work){.to = resolve(to, bytes), .bytes = bytes, .fill = byte}, false);
}
