#include "native/fields/cuda/vendor.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_exiting;

static void note_exit(void) {
    is_exiting = true;
}

bool as_vendors_are_alive(void) {
    return !is_exiting;
}

static as_status open_locked(as_vendor *vendor, as_error *error) {
    char in_toolkit[PATH_MAX];
    snprintf(in_toolkit, sizeof in_toolkit, "%s/%s", AS_TOOLKIT_FOLDER, vendor->file);
    as_library library = {
        vendor->title, NULL, {vendor->file, in_toolkit}, vendor->symbols, vendor->symbol_count};
    AS_TRY(as_library_open(&library, vendor->table, error));
    /* Exit handlers run newest first, so this one runs before the library's own. */
    if (atexit(note_exit) != 0) {
        return as_fail_memory(error);
    }
    vendor->is_open = true;
    return AS_OK;
}

as_status as_vendor_open(as_vendor *vendor, as_error *error) {
    pthread_mutex_lock(&opening);
    as_status status = vendor->is_open ? AS_OK : open_locked(vendor, error);
    pthread_mutex_unlock(&opening);
    return status;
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
