/* A session of several layers: the table of sizes, the arena, and branches. */
#include <stdlib.h>

#include "native/runtime/session/session.h"
#include "native/system/file.h"
#include "tests/runtime/fixture.h"

static fixture open_network(as_branching branching, const as_session_options *options) {
    static const as_range ranges[] = {{"height", 1, 40}, {"width", 1, 40}};
    static const int64_t bounds[] = {100, 500};
    fixture setup = {.network = branched_network()};
    CHECK_OK(as_plan_create(setup.network, ranges, 2, &(as_buckets){"height*width", bounds, 2}, 1,
                            &setup.plan, &test_error));
    fixture_tune(&setup);
    CHECK_OK(as_session_open(setup.network, test_device(), setup.plan, options, branching, &setup.session,
                             &test_error));
    return setup;
}

static void check_call(const fixture *setup, int64_t height, int64_t width) {
    branched_call call = branched_prepare(height, width, (uint64_t)(height + width), NULL);
    branched_run(setup->session, &call, NULL);
    branched_check(&call, NULL);
}

static void queue_on_two_streams(as_branching branching) {
    as_device *device = test_device();
    fixture setup = open_network(branching, NULL);
    CHECK_INT(setup.session->dispatch->order.has_branches, branching == AS_BRANCH_ALWAYS);
    int count = test_device_is_emulated() || getenv("ANYSHAPE_SANITIZER") ? 8 : 1000;
    branched_call *calls = calloc((size_t)count, sizeof *calls);
    as_stream streams[2];
    CHECK(calls);
    for (int i = 0; i < 2; i++) {
        CHECK_OK(device->ops->stream_create(device, &streams[i], &test_error));
    }
    for (int i = 0; i < count; i++) {
        int size = i * 611 % 1600; /* 611 and 1600 share no factor, so no size repeats */
        calls[i] = branched_prepare(1 + size / 40, 1 + size % 40, (uint64_t)i, streams[i % 2]);
    }
    for (int i = 0; i < count; i++) {
        branched_run(setup.session, &calls[i], streams[i % 2]);
    }
    for (int i = 0; i < count; i++) {
        branched_check(&calls[i], streams[i % 2]);
    }
    as_session_stats stats = stats_of(setup.session);
    CHECK_INT(stats.patched_nodes, count); /* the table's node alone */
    CHECK_INT(stats.unplanned_calls + stats.modules_loaded + stats.allocations + stats.instantiations, 0);
    fixture_close(&setup);
    device->ops->stream_destroy(device, streams[0]);
    device->ops->stream_destroy(device, streams[1]);
    free(calls);
}

TEST(different_sizes_queue_on_two_streams) {
    queue_on_two_streams(AS_BRANCH_NEVER);
}

TEST(and_with_branches_side_by_side) {
    queue_on_two_streams(AS_BRANCH_ALWAYS);
}

TEST(groups_share_a_graph_past_the_cap) {
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.max_graphs = 1;
    fixture setup = open_network(AS_BRANCH_NEVER, &options);
    check_call(&setup, 3, 5);
    check_call(&setup, 30, 31);
    check_call(&setup, 12, 13);
    CHECK_INT(stats_of(setup.session).graphs, 1);
    fixture_close(&setup);
}

TEST(the_arena_grows_as_foretold_up_to_its_cap) {
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.max_arena_bytes = 1 << 20;
    fixture setup = open_network(AS_BRANCH_NEVER, &options);
    uint64_t planned = stats_of(setup.session).arena_bytes;
    uint64_t foretold;
    CHECK_OK(as_session_arena_bytes(setup.session, (int64_t[]){40, 40}, &foretold, &test_error));
    CHECK_INT(foretold, planned);
    CHECK_OK(as_session_arena_bytes(setup.session, (int64_t[]){41, 70}, &foretold, &test_error));
    CHECK(foretold > planned);
    check_call(&setup, 41, 70);
    CHECK_INT(stats_of(setup.session).arena_bytes, foretold);

    branched_call huge = branched_prepare(300, 300, 1, NULL);
    CHECK_STATUS(branched_try(setup.session, &huge, NULL), AS_LIMIT_EXCEEDED);
    CHECK_CONTAINS(test_error.message, "its cap is 1048576");
    branched_free(&huge, NULL);
    check_call(&setup, 9, 9); /* a planned graph, which must follow the arena to its new place */
    fixture_close(&setup);
}

TEST(a_session_records_its_sizes) {
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.max_trace_rows = 2;
    fixture setup = open_network(AS_BRANCH_NEVER, &options);
    const char *path = test_scratch_path("sizes.csv");
    CHECK_STATUS(as_session_save_trace(setup.session, path, &test_error), AS_INVALID_ARGUMENT);
    check_call(&setup, 3, 5);
    check_call(&setup, 7, 2);
    check_call(&setup, 1, 1);
    as_text text = {0};
    CHECK_OK(as_session_save_trace(setup.session, path, &test_error));
    CHECK_OK(as_file_read(path, 100, &text, &test_error));
    CHECK_TEXT(text.data, "height,width\n3,5\n7,2\n");
    as_text_release(&text);
    fixture_close(&setup);
}
