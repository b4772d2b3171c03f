/* The table of queries. */
#include "core/report/report.h"

#include <string.h>

#include "core/plan/merge.h"
#include "core/report/query.h"

enum {
    CHECKED_KINDS = AS_DOCUMENT_PLAN | AS_DOCUMENT_GROUPING | AS_DOCUMENT_UPDATE_PLAN,
    ANY_COUNT = INT32_MAX
};

static as_status query_plan_text(as_query *query) {
    return as_plan_write(query->plan, query->out->text, query->error);
}

static as_status query_value(as_query *query) {
    as_json_put_value(query->out, NULL, query->documents[0]->json);
    return AS_OK;
}

static as_status query_merge(as_query *query) {
    as_named_plan *parts = AS_NEW(&query->scratch, as_named_plan, (size_t)query->document_count);
    if (!parts) {
        return as_fail_memory(query->error);
    }
    for (int32_t i = 0; i < query->document_count; i++) {
        parts[i] = (as_named_plan){query->documents[i]->name, query->documents[i]->plan};
    }
    as_plan *merged;
    AS_TRY(as_plans_merge(parts, query->document_count, &merged, query->error));
    as_status status = as_plan_write(merged, query->out->text, query->error);
    as_plan_free(merged);
    return status;
}

static const struct {
    const char *name;
    uint32_t first_kinds, other_kinds; /* of the documents */
    int32_t least_others, most_others;
    as_status (*answer)(as_query *query);
    bool takes_variant; /* the request may name a variant of the plan's network */
} queries[] = {
    {"summary", AS_DOCUMENT_PLAN, 0, 0, 0, .answer = as_query_plan_summary, .takes_variant = true},
    {"text", AS_DOCUMENT_PLAN, 0, 0, 0, .answer = query_plan_text},
    {"group_map", AS_DOCUMENT_PLAN, 0, 0, 0, .answer = as_query_group_map, .takes_variant = true},
    {"candidates", AS_DOCUMENT_PLAN, 0, 0, 0, .answer = as_query_candidates, .takes_variant = true},
    {"explain", AS_DOCUMENT_PLAN, 0, 0, 0, .answer = as_query_explain},
    {"outline", AS_DOCUMENT_PLAN, 0, 0, 0, .answer = as_query_outline},
    {"graph", AS_DOCUMENT_PLAN, 0, 0, 0, .answer = as_query_graph, .takes_variant = true},
    {"shapes", AS_DOCUMENT_PLAN, 0, 0, 0, .answer = as_query_shapes, .takes_variant = true},
    {"nearest", AS_DOCUMENT_PLAN, 0, 0, 0, .answer = as_query_nearest},
    {"coverage", AS_DOCUMENT_PLAN, AS_DOCUMENT_TRACE, 1, 1, .answer = as_query_coverage},
    {"diff", AS_DOCUMENT_PLAN, AS_DOCUMENT_PLAN, 1, 1, .answer = as_query_diff},
    {"merge", AS_DOCUMENT_PLAN, AS_DOCUMENT_PLAN, 0, ANY_COUNT, .answer = query_merge},
    {"check", CHECKED_KINDS, AS_DOCUMENT_TRACE | AS_DOCUMENT_MODEL, 0, 2, .answer = as_query_check},
    {"groups", AS_DOCUMENT_PLAN | AS_DOCUMENT_GROUPING, 0, 0, 0, .answer = as_query_groups},
    {"updates", AS_DOCUMENT_UPDATE_PLAN, 0, 0, 0, .answer = as_query_updates},
    {"summary", AS_DOCUMENT_TRACE, 0, 0, 0, .answer = as_query_trace_summary},
    {"histogram", AS_DOCUMENT_TRACE, 0, 0, 0, .answer = as_query_histogram},
    {"score", AS_DOCUMENT_TRACE, 0, 0, 0, .answer = as_query_score},
    {"advise", AS_DOCUMENT_TRACE, 0, 0, 0, .answer = as_query_advise},
    {"draw", AS_DOCUMENT_TRACE, 0, 0, 0, .answer = as_query_draw},
    {"summary", AS_DOCUMENT_MODEL, 0, 0, 0, .answer = as_query_model_summary},
    {"info", AS_DOCUMENT_MODEL, 0, 0, 0, .answer = as_query_model_info},
    {"ranges", AS_DOCUMENT_MODEL, 0, 0, 0, .answer = as_query_model_ranges},
    {"plan", AS_DOCUMENT_MODEL, 0, 0, 0, .answer = as_query_model_plan},
    {"nodes", AS_DOCUMENT_NODES, 0, 0, 0, .answer = as_query_nodes},
    {"value", AS_DOCUMENT_JSON, 0, 0, 0, .answer = query_value},
};

static bool row_fits(size_t row, const char *name, const as_query *query) {
    int32_t others = query->document_count - 1;
    bool fits = strcmp(queries[row].name, name) == 0 && others >= queries[row].least_others &&
                others <= queries[row].most_others;
    for (int32_t i = 0; fits && i < query->document_count; i++) {
        fits = query->documents[i]->kind & (i == 0 ? queries[row].first_kinds : queries[row].other_kinds);
    }
    return fits;
}

static as_status answer(as_query *query, const char *request, size_t request_bytes) {
    const char *name;
    as_error *error = query->error;
    AS_TRY(as_request_fault(as_json_parse(&query->scratch, request, request_bytes, &query->request, error),
                            error));
    AS_TRY(as_request_fault(as_json_need_string(query->request, "query", &name, error), error));
    for (size_t row = 0; row < AS_COUNT(queries); row++) {
        if (row_fits(row, name, query)) {
            query->plan = query->documents[0]->plan;
            AS_TRY(query->plan ? as_request_device(query) : AS_OK);
            AS_TRY(queries[row].takes_variant ? as_request_variant(query) : AS_OK);
            AS_TRY(queries[row].answer(query));
            return as_json_finish(query->out, "the answer", error);
        }
    }
    return as_fail(error, AS_INVALID_ARGUMENT, "query", "\"%s\" is no question about these documents", name);
}

as_status as_report(const char *request, size_t request_bytes, as_document *const *documents,
                    int32_t document_count, as_text *out, as_error *error) {
    as_text_release(out);
    as_json_writer writer = {.text = out};
    as_query query = {
        .documents = documents, .document_count = document_count, .out = &writer, .error = error};
    as_status status = answer(&query, request, request_bytes);
    as_arena_release(&query.scratch);
    if (status != AS_OK) {
        as_text_release(out);
    }
    return status;
}

void as_report_error(const as_error *error, as_text *out) {
    as_text_release(out);
    as_json_writer writer = {.text = out};
    as_json_open_object(&writer, NULL, AS_JSON_INLINE);
    as_json_put_error(&writer, "error", error);
    as_json_close(&writer);
}
