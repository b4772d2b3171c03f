#ifndef AS_SYSTEM_PAGES_H
#define AS_SYSTEM_PAGES_H

#include <stdint.h>
#include <sys/mman.h>

/* For memory that is about to be filled: faulting it in by small pages takes longer than filling it. */
static inline void as_prefer_huge_pages(void *memory, size_t bytes) {
    const size_t page_bytes = (size_t)2 << 20;
    size_t lead = -(uintptr_t)memory % page_bytes;
    if (memory && bytes >= lead + page_bytes) {
        madvise((char *)memory + lead, (bytes - lead) / page_bytes * page_bytes, MADV_HUGEPAGE);
    }
}

#endif
