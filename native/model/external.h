/* The files beside a model that hold its weights. */
#ifndef AS_MODEL_EXTERNAL_H
#define AS_MODEL_EXTERNAL_H

#include "core/base/arena.h"
#include "core/base/map.h"
#include "core/import/external.h"

/* Set model_path, and zero the rest. Release the arena when the files' bytes are no longer needed. */
typedef struct as_model_folder {
    const char *model_path;
    as_arena arena;
    struct as_data_file *files;
    int32_t file_count;
    int64_t bytes; /* of all that was read */
    uint64_t checksum;
} as_model_folder;

/*
 * The `read` of as_external_files, for an as_model_folder. It reads only a regular file that lies, with all
 * links followed, in or under the folder that the model is named in, or the one that the model's own link
 * leads to.
 */
as_status as_model_folder_read(void *folder, const as_external_part *part, const void **data,
                               as_error *error);

#endif
