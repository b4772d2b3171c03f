#include "tests/limits/document_inputs.h"

#include "core/report/report.h"
#include "tests/support/plans.h"

void repeat(as_text *text, const char *format, const char *separator, int32_t count) {
    const char *number = strstr(format, "%d");
    size_t head_bytes = number ? (size_t)(number - format) : strlen(format);
    for (int32_t i = 1; i <= count; i++) {
        as_text_append(text, separator, i > 1 ? strlen(separator) : 0);
        as_text_append(text, format, head_bytes);
        if (number) {
            as_text_print(text, "%d%s", i, number + 2);
        }
    }
}

as_text between(const char *head, const char *format, const char *separator, int32_t count,
                const char *tail) {
    as_text text = {0};
    as_text_print(&text, "%s", head);
    repeat(&text, format, separator, count);
    as_text_print(&text, "%s", tail);
    return text;
}

as_text payload_text(int32_t bound_count, int32_t unknown_keys) {
    as_text text = between("{\"enabled\": true, \"template\": \"\", \"static_split_axes\": [],"
                           "\"secondary_runtime_symbolic_axes\": [], \"runtime_block_arg_names\": [],"
                           "\"group_features\": [{",
                           "\"b%d\": 0,", "", unknown_keys,
                           "\"name\": \"x\", \"source\": \"axis\", \"axis_names\": [\"x\"], \"buckets\": [");
    repeat(&text, "%d", ",", bound_count);
    as_text_print(&text, "]}]}");
    return text;
}

as_text update_plan_text(int32_t record_count, int32_t key_count, int32_t input_length) {
    as_text record =
        between("{\"op\": \"a\", \"spec_keys\": [], \"kwargs\": [", "\"k%d\"", ",", key_count, "]}");
    as_text entry = between("{\"op\": \"a\", \"updates\": {", "\"k%d\": {\"kind\": \"input\", \"index\": 0}",
                            ",", key_count, "}}");
    as_text text = between("{\"inputs\": [[", "1234567", ",", input_length, "]], \"records\": [");
    repeat(&text, record.data, ",", record_count);
    as_text_print(&text, "], \"plan\": [");
    repeat(&text, entry.data, ",", record_count);
    as_text_print(&text, "]}");
    as_text_release(&record);
    as_text_release(&entry);
    return text;
}

static void fill_device(as_plan *plan, as_plan_device *device, plan_shape *shape) {
    for (int32_t layer = 0; layer < as_max(shape->layers, 1); layer++) {
        for (int32_t group = 0; group < plan->group_count; group++) {
            for (int32_t i = 0; plan->samples[group].count > 0 && i < shape->candidates; i++) {
                as_variant variant = {.family = as_family_find("conv_general"), .num_warps = 8};
                if (shape->has_own_variants) {
                    variant.num_warps = i % 1024;
                    variant.num_stages = group % 1024;
                }
                double us = (double)check_random(&shape->seed, 2000, 90000) / 1e3;
                CHECK_OK(as_plan_record(plan, device, layer, group, &variant, &(as_policy){i + 1, 1},
                                        &(as_timing){.us = us, .sample_us = {us}}, &test_error));
            }
        }
    }
}

static void add_rules(as_network *network, int32_t count) {
    as_expr height = as_expr_axis(&network->exprs, 1);
    for (int32_t i = 1; i <= count; i++) {
        as_rule rule = {"", "", false, height, as_expr_with(&network->exprs, AS_EXPR_ADD, height, i)};
        CHECK_OK(as_network_add_rule(network, &rule, &test_error));
    }
}

as_text plan_text(plan_shape shape) {
    int32_t bound_count = (int32_t)as_max(shape.bounds, 1);
    int64_t *bounds = calloc((size_t)bound_count, sizeof *bounds);
    CHECK(bounds);
    for (int32_t i = 0; i < bound_count; i++) {
        bounds[i] = 4 * (i + 2);
    }
    as_network *network = test_chain_network((int32_t)as_max(shape.layers, 1), 1);
    add_rules(network, shape.rules);
    for (int32_t i = 0; i < shape.twins; i++) {
        as_layer first = network->layers[0];
        CHECK_OK(as_network_add_layer(network, &first, &test_error));
    }
    as_plan *plan;
    CHECK_OK(as_plan_new(network, (as_interval[]){{1, 1}, {8, 8}, {1, bounds[bound_count - 1]}},
                         &(as_buckets){"width", bounds, bound_count}, 1, &plan, &test_error));
    for (int32_t i = 0; shape.candidates > 0 && i < as_max(shape.devices, 1); i++) {
        char name[32];
        snprintf(name, sizeof name, "made-up GPU %d", i);
        fill_device(plan, test_plan_device(plan, name), &shape);
    }
    as_text text = test_plan_text(plan);
    as_plan_free(plan);
    as_network_free(network);
    free(bounds);
    return text;
}

static as_status ask(const char *request, as_document *const *documents, int32_t count, as_error *error) {
    as_text answer = {0};
    as_status status = as_report(request, strlen(request), documents, count, &answer, error);
    as_text_release(&answer);
    return status;
}

as_status ask_about(const as_text *input, uint32_t kinds, const char *request, int32_t handle_count,
                    as_error *error) {
    as_document **handles = (as_document **)calloc((size_t)handle_count, sizeof(as_document *));
    CHECK(handles);
    as_status status = as_document_open(input->data, input->bytes, "input", kinds, &handles[0], error);
    for (int32_t i = 1; i < handle_count; i++) {
        handles[i] = handles[0];
    }
    if (status == AS_OK) {
        status = ask(request, handles, handle_count, error);
    }
    as_document_close(handles[0]);
    free((void *)handles);
    return status;
}

as_status rewrite_json(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_JSON, "{\"query\": \"value\"}", 1, error);
}

as_status list_groups(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_GROUPING, "{\"query\": \"groups\"}", 1, error);
}

as_status resolve_updates(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_UPDATE_PLAN, "{\"query\": \"updates\"}", 1, error);
}

as_status advise_trace(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_TRACE, "{\"query\": \"advise\"}", 1, error);
}

as_status check_plan(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_PLAN, "{\"query\": \"check\"}", 1, error);
}

as_status map_groups(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_PLAN, "{\"query\": \"group_map\"}", 1, error);
}

as_status explain_plan(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_PLAN, "{\"query\": \"explain\", \"sizes\": {\"width\": 7}}", 1,
                     error);
}

as_status merge_plan(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_PLAN, "{\"query\": \"merge\"}", 2, error);
}

as_status diff_plan(const as_text *input, as_error *error) {
    const char *devices = strstr(input->data, "\"devices\": [");
    as_text untuned = {0};
    as_text_print(&untuned, "%.*s\"devices\": []}", (int)(devices - input->data), input->data);
    as_document *plans[2] = {0};
    as_status status =
        as_document_open(input->data, input->bytes, "tuned", AS_DOCUMENT_PLAN, &plans[0], error);
    if (status == AS_OK) {
        status = as_document_open(untuned.data, untuned.bytes, "untuned", AS_DOCUMENT_PLAN, &plans[1], error);
    }
    if (status == AS_OK) {
        status = ask("{\"query\": \"diff\"}", plans, 2, error);
    }
    as_document_close(plans[0]);
    as_document_close(plans[1]);
    as_text_release(&untuned);
    return status;
}
