/* Whole files. */
#ifndef AS_SYSTEM_FILE_H
#define AS_SYSTEM_FILE_H

#include "core/base/text.h"

/* AS_IO_ERROR: "cannot `action` `path`", and the text for the errno `code`. */
as_status as_file_fail(as_error *error, const char *action, const char *path, int code);

/* Fills an empty `out`, which is left empty on failure. Pipes work too. AS_LIMIT_EXCEEDED past `max_bytes`.
 */
as_status as_file_read(const char *path, size_t max_bytes, as_text *out, as_error *error);
/* The same for a file that is open, and stays so. `path` is for messages. */
as_status as_file_read_open(int file, const char *path, size_t max_bytes, as_text *out, as_error *error);

/*
 * Writes a file beside `path` and renames it, so readers see the old or the new file, whole. If `durable`,
 * that also holds after a loss of power. It keeps the old one's permissions, and links to it stay links.
 * A device or a pipe is written in place.
 */
as_status as_file_replace(const char *path, const void *data, size_t bytes, bool durable, as_error *error);
/* Renames a new file, which only its owner may write, over whatever has the name. It follows no link. */
as_status as_file_publish(const char *path, const void *data, size_t bytes, as_error *error);

/* Makes the folder and those above it. */
as_status as_folder_create(const char *path, as_error *error);
/* The same, but only the owner may enter those that it makes. */
as_status as_folder_create_private(const char *path, as_error *error);

#endif
