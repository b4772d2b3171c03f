/* Each limit of docs/limits.md on JSON, payloads, update plans, traces and plans: at it, and just past it. */
#include <sys/mman.h>

#include "core/plan/internal.h"
#include "core/report/query.h"
#include "core/report/report.h"
#include "core/trace/advise.h"
#include "tests/limits/document_inputs.h"
#include "tests/support/plans.h"

static void check_passes(consumer *consume, as_text input) {
    CHECK_OK(cost_of(consume, &input, large).status);
    as_text_release(&input);
}

static void check_refused(consumer *consume, as_text input, const char *limit) {
    check_stops(consume, input, usual, AS_LIMIT_EXCEEDED, limit);
}

/* Takes over `text`, and puts `count` of `format` after the first `place`. */
static as_text with_more(as_text text, const char *place, const char *format, int32_t count) {
    as_text more = between(place, format, "", count, "");
    as_text longer = test_replace(text.data, place, more.data);
    as_text_release(&more);
    as_text_release(&text);
    return longer;
}

/* Of zero bytes that take no memory. */
static void check_length(consumer *consume, size_t bytes, const char *limit) {
    void *zeros = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(zeros != MAP_FAILED);
    CHECK_STATUS(cost_of(consume, &(as_text){zeros, bytes}, usual).status, AS_LIMIT_EXCEEDED);
    CHECK_CONTAINS(test_error.message, limit);
    munmap(zeros, bytes);
}

static as_text nested(int32_t depth) {
    as_text text = between("", "[", "", depth, "");
    repeat(&text, "]", "", depth);
    return text;
}

/* Commas and brackets in strings, and empty lists, must not count. */
static as_text values(int32_t count) {
    as_text block = between("", "0", ",", 1024, "");
    as_text text = between("[\"\\\\\", \"\\\",[\", [ ], {\"a\": {}},", block.data, ",", count / 1024 - 1, "");
    repeat(&text, ",0", "", 1024 + count % 1024 - 6);
    as_text_print(&text, "]");
    as_text_release(&block);
    return text;
}

static as_status check_size(const as_text *input, as_error *error) {
    return as_json_check_size(input->data, input->bytes, error);
}

TEST(json) {
    check_length(rewrite_json, AS_JSON_MAX_BYTES + 1, "256 MiB");
    check_passes(check_size, values(AS_JSON_MAX_VALUES));
    check_refused(rewrite_json, values(AS_JSON_MAX_VALUES + 1), "2^25 values");
    check_passes(rewrite_json, nested(AS_JSON_MAX_DEPTH));
    check_refused(rewrite_json, nested(AS_JSON_MAX_DEPTH + 1), "256 deep");
    check_refused(rewrite_json, between("", "{\"a\":[", "", 1000000, ""), "256 deep");
    check_passes(rewrite_json, between("-", "1", "", AS_JSON_MAX_INTEGER_DIGITS, ""));
    check_refused(rewrite_json, between("-", "1", "", AS_JSON_MAX_INTEGER_DIGITS + 1, ""), "4096 digits");
}

TEST(payloads) {
    check_passes(list_groups, payload_text(AS_MAX_GROUPS - 1, 0));
    check_stops(list_groups, payload_text(AS_MAX_GROUPS, 100000), usual, AS_UNSUPPORTED_PLAN, "65536 groups");
    as_text one_axis = with_more(payload_text(1, 0), "\"static_split_axes\": [", "\"x\"", 1);
    check_refused(list_groups,
                  with_more(one_axis, "\"static_split_axes\": [", "\"a%d\",", AS_MAX_GROUPING_NAMES),
                  "the limit is 256");
    check_passes(list_groups, with_more(payload_text(1, 0), "\"template\": \"", "a", AS_JSON_MAX_NAME_BYTES));
    check_refused(list_groups,
                  with_more(payload_text(1, 0), "\"template\": \"", "a", AS_JSON_MAX_NAME_BYTES + 1),
                  "16384 bytes");
}

TEST(update_plans) {
    check_passes(resolve_updates, update_plan_text(1, 128, 1));
    check_refused(resolve_updates, update_plan_text(1, 129, 1), "the limit is 128");
    check_refused(resolve_updates, with_more(update_plan_text(1, 1, 1), "\"updates\": {", "\"u%d\": 0,", 256),
                  "the limit is 256");
}

/* A megabyte of input, named a hundred thousand times. */
TEST(answers) {
    as_text plan = with_more(update_plan_text(1000, 100, 0), "\"inputs\": [[", "\"\"", 1);
    check_stops(resolve_updates, with_more(plan, "\"inputs\": [[\"", "a", 1000000), large, AS_LIMIT_EXCEEDED,
                "256 MiB");
}

static as_status summarize_trace(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_TRACE, "{\"query\": \"summary\"}", 1, error);
}

static as_status advise_finely(const as_text *input, as_error *error) {
    return ask_about(input, AS_DOCUMENT_TRACE, "{\"query\": \"advise\", \"buckets\": 1024}", 1, error);
}

static as_status advise_product(const as_text *input, as_error *error) {
    as_text request = between("{\"query\": \"advise\", \"axes\": [\"", "c%d", "*", 33, "\"]}");
    as_status status = ask_about(input, AS_DOCUMENT_TRACE, request.data, 1, error);
    as_text_release(&request);
    return status;
}

TEST(traces) {
    check_length(advise_trace, AS_TRACE_MAX_BYTES + 1, "1024 MiB");
    /* Seven of the columns hold no sizes, and room for their rows would pass the cap. */
    as_text block = between("", "1\n", "", 1024, "");
    as_text rows = between("a,b,c,d,e,f,g,h\n1\n", block.data, "", AS_TRACE_MAX_ROWS / 1024, "");
    check_stops(summarize_trace, rows, large, AS_LIMIT_EXCEEDED, "16777216 rows");
    CHECK_INT(test_error.line, AS_TRACE_MAX_ROWS + 2);
    as_text_release(&block);
    check_refused(advise_product, between("", "c%d", ",", 33, "\n1\n"), "32 columns");
    check_refused(advise_finely, between("width\n", "%d", "\n", AS_MAX_ADVICE_CELLS / 1024 + 1, ""), "2^26");
}

static as_text one_layer(void) {
    return plan_text((plan_shape){.candidates = 1});
}

/* The plan must have one bound, which is 8. */
static as_text with_groups(as_text plan, int32_t count) {
    as_text bounds = between("\"buckets\": [", "%d", ",", count - 1, "]");
    as_text text = test_replace(plan.data, "\"buckets\": [8]", bounds.data);
    as_text_release(&bounds);
    as_text_release(&plan);
    return text;
}

TEST(lists_of_a_plan) {
    static const struct {
        const char *place, *item;
        int32_t limit;
    } lists[] = {
        {"\"axes\": [", "\"a%d\",", AS_MAX_AXES},    {"\"expressions\": [", "0,", AS_MAX_EXPRS - 1},
        {"\"tensors\": [", "0,", AS_MAX_TENSORS},    {"\"layers\": [", "0,", AS_MAX_LAYERS},
        {"\"rules\": [", "0,", AS_MAX_EXPRS},        {"\"devices\": [", "0,", AS_MAX_PLAN_DEVICES},
        {"\"candidates\": [", "0,", AS_MAX_TIMINGS},
    };
    for (size_t i = 0; i < AS_COUNT(lists); i++) {
        char limit[64];
        snprintf(limit, sizeof limit, "the limit is %d", lists[i].limit);
        check_stops(check_plan, with_more(one_layer(), lists[i].place, lists[i].item, lists[i].limit),
                    lists[i].limit > AS_MAX_TENSORS ? large : usual, AS_LIMIT_EXCEEDED, limit);
    }
    check_refused(check_plan, with_more(one_layer(), "\"fused\": \"", "a", AS_JSON_MAX_NAME_BYTES),
                  "16384 bytes");
}

TEST(products_in_a_plan) {
    check_passes(check_plan, with_groups(plan_text((plan_shape){.layers = 16}), AS_MAX_GROUPS));
    check_refused(explain_plan, with_groups(plan_text((plan_shape){.layers = 17}), AS_MAX_GROUPS), "2^20");
    check_refused(explain_plan, with_groups(plan_text((plan_shape){.rules = 200}), AS_MAX_GROUPS), "2^25");
}

/* Gives identical layers, which share their timings, as many as they may have and then one more. */
static as_status record_too_many(const as_text *input, as_error *error) {
    as_plan *plan;
    as_variant variant = {.family = as_family_find("conv_general")};
    AS_TRY(as_plan_read(input->data, input->bytes, &plan, error));
    as_plan_device *device = test_plan_device(plan, "made-up GPU");
    int32_t most = AS_MAX_DEVICE_TIMINGS / plan->network->layer_count;
    as_status status = AS_OK;
    for (int32_t i = 0; i <= most; i++) {
        CHECK_OK(status);
        status = as_plan_record(plan, device, 0, i % 8, &variant, &(as_policy){i + 1, 1},
                                &(as_timing){.us = 1}, error);
    }
    as_plan_free(plan);
    return status;
}

TEST(candidates_of_identical_layers) {
    check_refused(record_too_many, plan_text((plan_shape){.twins = 1023, .bounds = 8}), "2^24 candidates");
}

/* Layers of one name are matched in order, so each gains the timings that the other plan's twins share. */
static as_status diff_namesakes(const as_text *input, as_error *error) {
    const char *request = "{\"query\": \"diff\"}";
    as_text tuned = plan_text((plan_shape){.twins = 599, .bounds = 1000, .candidates = 1, .devices = 2});
    as_text answer = {0};
    as_document *plans[2];
    AS_TRY(as_document_open(input->data, input->bytes, "before", AS_DOCUMENT_PLAN, &plans[0], error));
    AS_TRY(as_document_open(tuned.data, tuned.bytes, "after", AS_DOCUMENT_PLAN, &plans[1], error));
    for (int32_t i = 0; i < plans[0]->plan->network->layer_count; i++) {
        plans[0]->plan->network->layers[i].name = "conv0";
    }
    as_status status = as_report(request, strlen(request), plans, 2, &answer, error);
    as_text_release(&answer);
    as_text_release(&tuned);
    as_document_close(plans[0]);
    as_document_close(plans[1]);
    return status;
}

TEST(changes_between_plans) {
    check_stops(diff_namesakes, plan_text((plan_shape){.layers = 600, .bounds = 1000}), large,
                AS_LIMIT_EXCEEDED, "2^20 changes");
}

/* The network takes just one size of the ranges, so each bucket is searched until that is given up. */
TEST(the_search_for_samples) {
    as_network *network = test_chain_network(1, 4096);
    as_interval ranges[] = {{1, 1}, {1, 4096}, {1, 4096}};
    as_plan *plan;
    CHECK_OK(as_plan_new(network, ranges, &(as_buckets){"height*width", (int64_t[]){8}, 1}, 1, &plan,
                         &test_error));
    as_text text = test_plan_text(plan);
    as_text bounds = between("\"buckets\": [", "%d00", ",", 60000, "]");
    check_stops(check_plan, test_replace(text.data, "\"buckets\": [8]", bounds.data), large,
                AS_LIMIT_EXCEEDED, "2^28 steps");
    as_text_release(&bounds);
    as_text_release(&text);
    as_plan_free(plan);
    as_network_free(network);
}

static as_status explain_widest(const as_text *input, as_error *error) {
    const char *request = "{\"query\": \"explain\", \"sizes\": {\"width\": 4398046511104}}";
    return ask_about(input, AS_DOCUMENT_PLAN, request, 1, error);
}

TEST(tensors_of_a_plan) {
    check_stops(explain_widest, one_layer(), usual, AS_INVALID_SIZE, "2^42 bytes");
}
