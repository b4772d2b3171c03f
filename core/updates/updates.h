/*
 * Update plans, in the JSON form of torch_npu's ACLGraph: one entry {op, updates: {key: source}} for each
 * captured record. A NULL or null plan is empty. core/plan/records.h applies them to networks.
 */
#ifndef AS_UPDATES_UPDATES_H
#define AS_UPDATES_UPDATES_H

#include "core/json/writer.h"

/* A captured launch that a graph update can change. */
typedef struct as_record {
    const char *op;
    const char **keys; /* those that it can take */
    int32_t key_count;
} as_record;

/* Reads [{op, kwargs, spec_keys}]. The result lives in `arena` and points into `json`. */
as_status as_records_read(as_arena *arena, const as_json *json, as_record **out, int32_t *out_count,
                          as_error *error);

/* Reports the first fault, by the codes from AS_MISSING_PLAN to AS_UNKNOWN_KIND. */
as_status as_updates_validate(const as_json *plan, const as_record *records, int32_t record_count,
                              as_error *error);
/* All of that which does not depend on the records. */
as_status as_updates_validate_form(const as_json *plan, as_error *error);

/* AS_INDEX_OUT_OF_RANGE if a valid plan names an input that a call with so many lacks. */
as_status as_updates_check_inputs(const as_json *plan, int32_t input_count, as_error *error);
/* Writes [{key: value}] for a valid plan and an array of inputs; after AS_INDEX_OUT_OF_RANGE, nothing. */
as_status as_updates_resolve(const as_json *plan, const as_json *inputs, as_json_writer *writer,
                             const char *key, as_error *error);

#endif
