#include "tests/runtime/staged.h"

#include "anyshape/model.h"

static float element(const staged_call *call, int64_t index) {
    return index < call->length - call->kept ? -1 : (float)(1 + index % 2);
}

static as_status describe(as_builder *builder) {
    static const struct {
        const char *op, *inputs[3], *output;
    } nodes[] = {
        {"Add", {"x", "x"}, "doubled"},        {"Relu", {"x"}, "positive"},
        {"NonZero", {"positive"}, "places"},   {"Gather", {"doubled", "places"}, "row"},
        {"Squeeze", {"row"}, "kept"},          {"ReduceSum", {"row"}, "sum"},
        {"CastLike", {"sum", "one"}, "limit"}, {"Range", {"zero", "limit", "one"}, "counted"},
    };
    AS_TRY(as_builder_add_input(builder, "x", &(as_dimension){"n", 0}, 1, &test_error));
    AS_TRY(as_builder_add_constant(builder, "zero", AS_I64, NULL, 0, &(int64_t){0}, &test_error));
    AS_TRY(as_builder_add_constant(builder, "one", AS_I64, NULL, 0, &(int64_t){1}, &test_error));
    for (size_t i = 0; i < AS_COUNT(nodes); i++) {
        int32_t count = 1 + (nodes[i].inputs[1] != NULL) + (nodes[i].inputs[2] != NULL);
        const as_node node = {nodes[i].op, NULL, nodes[i].inputs, count, &nodes[i].output, 1};
        AS_TRY(as_builder_add_node(builder, &node, &test_error));
    }
    AS_TRY(as_builder_add_output(builder, "kept", &test_error));
    return as_builder_add_output(builder, "counted", &test_error);
}

as_status staged_build(as_network **out) {
    as_builder *builder;
    AS_TRY(as_builder_create("staged", &builder, &test_error));
    as_status status = describe(builder);
    if (status == AS_OK) {
        status = as_network_from_builder(builder, NULL, out, &test_error);
    }
    as_builder_destroy(builder);
    return status;
}

as_status staged_plan(const as_network *network, int64_t most, as_plan **out) {
    const as_buckets buckets = {"n*size_2", &(int64_t){2 * most * most}, 1};
    return as_plan_create(network, &(as_range){"n", 1, most}, 1, &buckets, 1, out, &test_error);
}

as_status staged_plan_batches(const as_network *network, as_plan **out) {
    const as_range ranges[] = {{"n", 1, 4}, {AS_ITEM_COUNT, 1, 2}};
    const as_buckets buckets[] = {{AS_TOTAL_SIZE, &(int64_t){8}, 1}, {AS_ITEM_COUNT, &(int64_t){2}, 1}};
    return as_plan_create(network, ranges, AS_COUNT(ranges), buckets, AS_COUNT(buckets), out, &test_error);
}

staged_call staged_prepare(int64_t length, int64_t kept) {
    static float input[STAGED_MOST];
    staged_call call = {length, kept,
                        .capacities = {STAGED_MOST * sizeof(float), STAGED_MOST * sizeof(int64_t)}};
    for (int64_t i = 0; i < length; i++) {
        input[i] = element(&call, i);
    }
    CHECK_OK(as_device_allocate(test_device(), sizeof input, NULL, &call.input, &test_error));
    CHECK_OK(as_device_upload(test_device(), call.input, input, sizeof input, NULL, &test_error));
    for (int i = 0; i < 2; i++) {
        CHECK_OK(as_device_allocate(test_device(), call.capacities[i], NULL, &call.outputs[i], &test_error));
    }
    return call;
}

as_status staged_try(as_session *session, staged_call *call, as_stream stream) {
    const as_results results = {sizeof results, call->outputs, call->capacities, call->ports};
    return as_session_run_sized(session, &call->length, (const void *[]){call->input}, &results, stream,
                                &test_error);
}

as_status staged_try_many(as_session *session, staged_call *calls, int32_t count) {
    as_results results[8];
    as_item items[8];
    for (int32_t i = 0; i < count; i++) {
        results[i] = (as_results){sizeof(as_results), calls[i].outputs, calls[i].capacities, calls[i].ports};
        items[i] = (as_item){&calls[i].length, (const void *const *)&calls[i].input, NULL, &results[i]};
    }
    return as_session_run_many(session, items, count, NULL, &test_error);
}

void staged_check(staged_call *call) {
    static float kept[STAGED_MOST];
    static int64_t counted[STAGED_MOST];
    CHECK_INT(call->ports[0].rank, call->kept != 1);
    CHECK_INT(call->ports[0].bytes, call->kept * sizeof(float));
    CHECK_OK(
        as_device_download(test_device(), kept, call->outputs[0], call->ports[0].bytes, NULL, &test_error));
    CHECK_OK(as_device_download(test_device(), counted, call->outputs[1], call->ports[1].bytes, NULL,
                                &test_error));
    int64_t sum = 0;
    for (int64_t i = 0; i < call->kept; i++) {
        CHECK(kept[i] == 2 * element(call, call->length - call->kept + i));
        sum += (int64_t)kept[i];
    }
    CHECK_INT(call->ports[1].dims[0], sum);
    for (int64_t i = 0; i < sum; i++) {
        CHECK_INT(counted[i], i);
    }
    as_device_free(test_device(), call->input, NULL);
    as_device_free(test_device(), call->outputs[0], NULL);
    as_device_free(test_device(), call->outputs[1], NULL);
}

void staged_run(as_session *session, int64_t length, int64_t kept) {
    staged_call call = staged_prepare(length, kept);
    CHECK_OK(staged_try(session, &call, NULL));
    staged_check(&call);
}
