/* bench_scaling_documents [PART_OF_A_NAME...]: how the cost of JSON, plans, update plans and traces grows. */
#include "core/report/report.h"
#include "tests/bench/scaling/scaling.h"
#include "tests/limits/document_inputs.h"

/* Defines a function from `count` to an input. */
#define INPUT(name, expression)                                                                              \
    static as_text name(int32_t count) {                                                                     \
        return expression;                                                                                   \
    }

INPUT(json_numbers, between("[", "%d.25", ",", count, "]"))
INPUT(json_members, between("{", "\"key%d\": true", ",", count, "}"))
INPUT(json_repeated_keys, between("{", "\"key\": %d", ",", count, "}"))
INPUT(json_string, between("\"", "a\\u00e9\\n", "", count, "\""))
INPUT(json_digits, between("0.", "1234567890", "", count, ""))
INPUT(payload_bounds, payload_text(count, 0))
INPUT(payload_both, payload_text(count, count))
INPUT(update_entries, update_plan_text(count, 4, 1))
INPUT(update_keys, update_plan_text(2000, count, 1))
INPUT(update_input, update_plan_text(4, 4, count))
INPUT(update_items, between("[{\"op\": \"a\", \"updates\": {\"x\": {\"kind\": \"list\", \"items\": [",
                            "{\"kind\": \"constant\", \"value\": %d}", ",", count, "]}}}]"))
INPUT(trace_rows, between("height,width\n", "%d,640", "\n", count, ""))
INPUT(trace_lines, between("", "{\"height\": %d, \"width\": 640}", "\n", count, ""))
INPUT(trace_list, between("[", "{\"height\": %d, \"width\": 640}", ",", count, "]"))
INPUT(trace_cell, between("width,note\n640,\"", "a \"\"quoted\"\"\nline", "", count, "\"\n"))
INPUT(plan_layers, plan_text((plan_shape){.layers = count, .bounds = 4, .candidates = 2}))
INPUT(plan_groups, plan_text((plan_shape){.layers = 4, .bounds = count, .candidates = 2}))
INPUT(untuned_groups, plan_text((plan_shape){.layers = 16, .bounds = count}))
INPUT(plan_twins, plan_text((plan_shape){.twins = count, .bounds = 4, .candidates = 8}))
INPUT(plan_candidates, plan_text((plan_shape){.layers = 16, .bounds = 4, .candidates = count}))
INPUT(plan_variants,
      plan_text((plan_shape){.bounds = count / 100, .candidates = 100, .has_own_variants = true}))
INPUT(plan_devices, plan_text((plan_shape){.layers = 32, .bounds = 32, .candidates = 2, .devices = count}))
INPUT(plan_rules, plan_text((plan_shape){.rules = count}))
INPUT(plan_parts, between("", "1", "", count, ""))
INPUT(advised_buckets, between("", "1", "", count, ""))

static as_text json_nesting(int32_t count) {
    as_text nest = between("", "[", "", count, "");
    repeat(&nest, "]", "", count);
    as_text text = between("[", nest.data, ",", 10000, "]");
    as_text_release(&nest);
    return text;
}

static as_text trace_columns(int32_t count) {
    as_text row = between("", "%d", ",", count, "\n");
    as_text text = between("", "column%d", ",", count, "\n");
    repeat(&text, row.data, "", 10);
    as_text_release(&row);
    return text;
}

/* A long name in the first row, which the keys of all the others are compared with. */
static as_text trace_heading(int32_t count) {
    as_text text = between("{\"", "long", "", count, "\": 1, \"width\": 1}\n");
    repeat(&text, "{\"width\": %d, \"note\": 0}", "\n", count);
    return text;
}

/* The count is the input's length, as the documents stay the same. */
static as_status merge_parts(const as_text *input, as_error *error) {
    as_text plan = plan_text((plan_shape){.candidates = 8});
    as_status status =
        ask_about(&plan, AS_DOCUMENT_PLAN, "{\"query\": \"merge\"}", (int32_t)input->bytes, error);
    as_text_release(&plan);
    return status;
}

static as_status advise_buckets(const as_text *input, as_error *error) {
    as_text trace = trace_rows(20000);
    as_text request = {0};
    as_text_print(&request, "{\"query\": \"advise\", \"buckets\": %zu}", input->bytes);
    as_status status = ask_about(&trace, AS_DOCUMENT_TRACE, request.data, 1, error);
    as_text_release(&request);
    as_text_release(&trace);
    return status;
}

static const dimension dimensions[] = {
    {"JSON: numbers", json_numbers, rewrite_json, 200000},
    {"JSON: members", json_members, rewrite_json, 100000},
    {"JSON: repeats of a key", json_repeated_keys, rewrite_json, 100000},
    {"JSON: escapes in a string", json_string, rewrite_json, 200000},
    {"JSON: tens of digits in a number", json_digits, rewrite_json, 500000},
    {"JSON: nesting", json_nesting, rewrite_json, 25},
    {"payload: bounds", payload_bounds, list_groups, 6500},
    {"payload: bounds and unknown keys", payload_both, list_groups, 6500},
    {"update plan: entries", update_entries, resolve_updates, 10000},
    {"update plan: keys of an entry", update_keys, resolve_updates, 12},
    {"update plan: items of a list", update_items, resolve_updates, 50000},
    {"update plan: length of an input", update_input, resolve_updates, 50000},
    {"advise: distinct rows of CSV", trace_rows, advise_trace, 200000},
    {"advise: rows of JSON Lines", trace_lines, advise_trace, 100000},
    {"advise: rows of a JSON list", trace_list, advise_trace, 100000},
    {"advise: columns", trace_columns, advise_trace, 50000},
    {"advise: lines of a cell", trace_cell, advise_trace, 200000},
    {"advise: rows and length of a heading", trace_heading, advise_trace, 20000},
    {"advise: buckets", advised_buckets, advise_buckets, 100},
    {"check: layers", plan_layers, check_plan, 3000},
    {"check: groups", plan_groups, check_plan, 3000},
    {"check: candidates of a layer and group", plan_candidates, check_plan, 400},
    {"check: variants and policies", plan_variants, check_plan, 10000},
    {"check: devices", plan_devices, check_plan, 6},
    {"check: rules and expressions", plan_rules, check_plan, 20000},
    {"group map: layers", plan_layers, map_groups, 3000},
    {"group map: groups", plan_groups, map_groups, 3000},
    {"explain: layers", plan_layers, explain_plan, 3000},
    {"explain: identical layers", plan_twins, explain_plan, 3000},
    {"explain: groups", plan_groups, explain_plan, 3000},
    {"explain: groups without timings", untuned_groups, explain_plan, 500},
    {"explain: candidates of a layer and group", plan_candidates, explain_plan, 400},
    {"diff: layers", plan_layers, diff_plan, 3000},
    {"diff: groups", plan_groups, diff_plan, 3000},
    {"diff: devices", plan_devices, diff_plan, 6},
    {"merge: layers", plan_layers, merge_plan, 3000},
    {"merge: groups", plan_groups, merge_plan, 3000},
    {"merge: candidates of a layer and group", plan_candidates, merge_plan, 400},
    {"merge: variants and policies", plan_variants, merge_plan, 10000},
    {"merge: devices", plan_devices, merge_plan, 6},
    {"merge: files", plan_parts, merge_parts, 20000},
};

int main(int argc, char **argv) {
    return scaling_main(dimensions, AS_COUNT(dimensions), argc, argv);
}
