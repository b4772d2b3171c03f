#include "native/fields/cuda/vendor.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "native/system/lock.h"

static pthread_mutex_t publishing = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_exiting;

static void note_exit(void) {
    is_exiting = true;
}

bool as_vendors_are_alive(void) {
    return !is_exiting;
}

/* A fork waits for the lock, and a library that loads may wait for a fork, so the lock comes after. */
static as_status open_library(as_vendor *vendor, as_error *error) {
    void *table[AS_VENDOR_MAX_SYMBOLS];
    assert(vendor->symbol_count <= AS_COUNT(table));
    const as_library library = {.title = vendor->title,
                                .files = {vendor->file},
                                .symbols = vendor->symbols,
                                .symbol_count = vendor->symbol_count,
                                .is_nvidias = true};
    AS_TRY(as_library_open(&library, (void *)table, error));
    /* Exit handlers run newest first, so this one runs before the library's own. */
    if (atexit(note_exit) != 0) {
        return as_fail_memory(error);
    }
    as_lock(&publishing);
    if (!vendor->is_open) {
        memcpy(vendor->table, (const void *)table, vendor->symbol_count * sizeof *table);
        vendor->is_open = true;
    }
    as_unlock(&publishing);
    return AS_OK;
}

as_status as_vendor_open(as_vendor *vendor, as_error *error) {
    return vendor->is_open ? AS_OK : open_library(vendor, error);
}

as_status as_vendor_check(const as_call *call, const as_vendor *vendor, int result, const char *format, ...) {
    if (result == 0) {
        return AS_OK;
    }
    char task[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(task, sizeof task, format, arguments);
    va_end(arguments);
    if (result == vendor->out_of_memory) {
        return as_fail(call->error, AS_OUT_OF_MEMORY, vendor->title, "%s ran out of memory while %s",
                       vendor->title, task);
    }
    return as_fail(call->error, AS_DEVICE_ERROR, vendor->title, "%s failed with status %d while %s",
                   vendor->title, result, task);
}

as_status as_vendor_left_out(const as_call *call, const char *title) {
    return as_fail(call->error, AS_UNAVAILABLE, title, "this needs %s, which this build of anyshape left out",
                   title);
}
