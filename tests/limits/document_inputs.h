/* JSON, payloads, update plans, traces and plans that are large in one way each, and what reads them. */
#ifndef AS_TESTS_LIMITS_DOCUMENT_INPUTS_H
#define AS_TESTS_LIMITS_DOCUMENT_INPUTS_H

#include "tests/limits/cost.h"

/* Appends `format` for each number from 1 to `count`, which takes the place of its %d, if it has one. */
void repeat(as_text *text, const char *format, const char *separator, int32_t count);
/* The same in a new text, between a head and a tail. */
as_text between(const char *head, const char *format, const char *separator, int32_t count, const char *tail);

/* With `unknown_keys` more members in its one feature. */
as_text payload_text(int32_t bound_count, int32_t unknown_keys);
/* Each record takes `key_count` keys, and each entry sets them all to input 0, a list of `input_length`. */
as_text update_plan_text(int32_t record_count, int32_t key_count, int32_t input_length);

/* A plan's counts. Those left at 0 are 1, but a plan without `candidates` has no device. */
typedef struct plan_shape {
    int32_t layers, bounds, candidates, devices;
    int32_t rules;         /* beyond those that the network has anyway, each with a new expression */
    int32_t twins;         /* more copies of the first layer */
    bool has_own_variants; /* each candidate has a variant of its own, as well as a policy */
    uint64_t seed;         /* of the times */
} plan_shape;

as_text plan_text(plan_shape shape);

/* Opens the input as one of `kinds`, and asks about so many handles of it. */
as_status ask_about(const as_text *input, uint32_t kinds, const char *request, int32_t handle_count,
                    as_error *error);

consumer rewrite_json, list_groups, resolve_updates, advise_trace, check_plan, map_groups, explain_plan,
    merge_plan;
/* With a copy that has no timings, so that each of them is a change. */
consumer diff_plan;

#endif
