/*
 * Saved sessions: one file with a model, its weights, its plan and its compiled kernels.
 * docs/saved-sessions.md is the guide. A file holds machine code, so load only those that you trust.
 */
#ifndef ANYSHAPE_SAVED_H
#define ANYSHAPE_SAVED_H

#include "anyshape.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Replaces the file by rename, so a failure leaves the earlier one whole. Of the plan it holds the timings
 * that the session runs from; as_network_save can keep those of all devices.
 */
AS_API as_status as_session_save(const as_session *session, const char *path, as_error *error);

/*
 * Makes a session of the file, and its network, which must outlast it. A plan from another device is always
 * accepted, and `load_note` in the statistics then says so.
 */
AS_API as_status as_session_load(const char *path, as_device *device, const as_session_options *options,
                                 as_network **network, as_session **out, as_error *error);

typedef struct as_save_options {
    uint32_t struct_size;
    const as_plan *plan; /* may be NULL */
    /* Of the network or its streaming forms, on any devices. The file gets the kernels that they have loaded.
     */
    const as_session *const *sessions;
    int32_t session_count;
} as_save_options;
#define AS_SAVE_OPTIONS_INIT                                                                                 \
    { sizeof(as_save_options), NULL, NULL, 0 }

/* as_session_save from its parts. A network that was loaded also keeps the kernels of its file. */
AS_API as_status as_network_save(const as_network *network, const as_save_options *options, const char *path,
                                 as_error *error);

/*
 * The parts of a file, from which to create sessions, which use its kernels. `plan` may be NULL, and *plan is
 * NULL if the file has none.
 */
AS_API as_status as_network_load(const char *path, as_network **out, as_plan **plan, as_error *error);
/* The same from a file's contents, which neither points into. */
AS_API as_status as_network_load_bytes(const void *data, size_t bytes, as_network **out, as_plan **plan,
                                       as_error *error);

#ifdef __cplusplus
}
#endif

#endif
