/* What a session does around ragged batches: their pointers, their stages and their arena. */
#include "tests/runtime/staged.h"

static fixture open_branched(const as_session_options *options) {
    fixture setup = {.network = branched_network()};
    CHECK_OK(branched_plan_batches(setup.network, 3, &setup.plan));
    fixture_start(&setup, options);
    return setup;
}

static fixture open_staged(const as_session_options *options) {
    fixture setup = {0};
    CHECK_OK(staged_build(&setup.network));
    CHECK_OK(staged_plan_batches(setup.network, &setup.plan));
    fixture_start(&setup, options);
    return setup;
}

static void prepare_three(branched_call *calls) {
    for (int i = 0; i < 3; i++) {
        calls[i] = branched_prepare(1 + 2 * i, 7 - 2 * i, (uint64_t)i + 1, NULL);
    }
}

static void check_three(branched_call *calls) {
    for (int i = 0; i < 3; i++) {
        branched_check(&calls[i], NULL);
    }
}

static size_t bytes_of(const branched_call *call) {
    return (size_t)(4 * call->axes[0] * call->axes[1]) * sizeof(float);
}

static void copy_on_device(void *to, const void *from, size_t bytes) {
    CHECK_OK(test_device()->ops->copy(test_device(), to, from, bytes, AS_COPY_ON_DEVICE, NULL, &test_error));
}

TEST(items_may_lie_end_to_end_in_a_buffer_that_is_not_aligned) {
    fixture setup = open_branched(NULL);
    branched_call calls[3];
    branched_call packed[3];
    void *buffer;
    prepare_three(calls);
    CHECK_OK(as_device_allocate(test_device(), 4096, NULL, &buffer, &test_error));
    char *next = (char *)buffer + sizeof(float);
    for (int port = 0; port < 2; port++) {
        for (int i = 0; i < 3; i++) {
            packed[i] = port == 0 ? calls[i] : packed[i];
            packed[i].pointers[port] = next;
            copy_on_device(next, calls[i].pointers[port], bytes_of(&calls[i]));
            next += bytes_of(&calls[i]);
        }
    }
    CHECK_OK(branched_try_many(setup.session, packed, 3));
    for (int i = 0; i < 3; i++) {
        copy_on_device(calls[i].pointers[1], packed[i].pointers[1], bytes_of(&calls[i]));
    }
    check_three(calls);
    CHECK_INT(stats_of(setup.session).modules_loaded + stats_of(setup.session).allocations, 0);
    as_device_free(test_device(), buffer, NULL);
    fixture_close(&setup);
}

TEST(an_output_may_not_overlap_another_item_though_inputs_may) {
    fixture setup = open_branched(NULL);
    branched_call calls[3];
    prepare_three(calls);
    for (int port = 0; port < 2; port++) {
        for (int offset = 0; offset <= 4; offset += 4) {
            branched_call bad[] = {calls[1], calls[2], calls[0]};
            bad[2].pointers[1] = (char *)bad[0].pointers[port] + offset;
            CHECK_STATUS(branched_try_many(setup.session, bad, 3), AS_INVALID_ARGUMENT);
            CHECK_TEXT(test_error.path, "/items/2");
            CHECK_CONTAINS(test_error.message,
                           port ? "overlaps \"y\" of item 0" : "overlaps \"x\" of item 0");
        }
    }
    branched_call late_input[] = {calls[1], calls[0]};
    late_input[1].pointers[0] = (char *)calls[1].pointers[1] + sizeof(float);
    CHECK_STATUS(branched_try_many(setup.session, late_input, 2), AS_INVALID_ARGUMENT);
    CHECK_TEXT(test_error.path, "/items/0");
    CHECK_INT(stats_of(setup.session).calls, 0);

    branched_call sharing[] = {calls[0], calls[1], calls[0]};
    sharing[2].pointers[1] = calls[2].pointers[1];
    CHECK_OK(branched_try_many(setup.session, sharing, 3));
    CHECK_OK(branched_try_many(setup.session, calls, 3));
    check_three(calls);
    fixture_close(&setup);
}

TEST(an_item_without_results_counts_as_a_call) {
    as_network *network = conv_case_network(&(conv_case){"c=1 k=1 filter=1"});
    as_session *session;
    CHECK_OK(as_session_create(network, test_device(), NULL, NULL, &session, &test_error));
    void *filter;
    CHECK_OK(as_device_allocate(test_device(), sizeof(float), NULL, &filter, &test_error));
    const as_item empty = {(int64_t[]){0, 3, 3}, (const void *[]){NULL, filter}, (void *[]){NULL}};
    CHECK_OK(as_session_run_many(session, (as_item[]){empty, empty}, 2, NULL, &test_error));
    CHECK_INT(stats_of(session).calls, 2);
    as_device_free(test_device(), filter, NULL);
    as_session_destroy(session);
    as_network_destroy(network);
}

TEST(the_arena_of_a_single_call_is_foretold_under_a_plan_for_batches) {
    fixture setup = open_branched(NULL);
    const int64_t sizes[][2] = {{6, 9}, {20, 31}};
    for (size_t i = 0; i < AS_COUNT(sizes); i++) {
        uint64_t bytes;
        CHECK_OK(as_session_arena_bytes(setup.session, sizes[i], &bytes, &test_error));
        branched_call call = branched_prepare(sizes[i][0], sizes[i][1], 1, NULL);
        branched_run(setup.session, &call, NULL);
        branched_check(&call, NULL);
        CHECK_INT(stats_of(setup.session).arena_bytes, bytes);
        CHECK_INT(stats_of(setup.session).allocations, i);
    }
    fixture_close(&setup);
}

TEST(a_batch_past_the_arenas_cap_is_refused_and_the_session_goes_on) {
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.max_arena_bytes = 64 << 10;
    fixture setup = open_branched(&options);
    branched_call large[] = {branched_prepare(40, 50, 1, NULL), branched_prepare(50, 40, 2, NULL)};
    CHECK_STATUS(branched_try_many(setup.session, large, 2), AS_LIMIT_EXCEEDED);
    CHECK_TEXT(test_error.path, "max_arena_bytes");
    branched_free(&large[0], NULL);
    branched_free(&large[1], NULL);
    branched_call calls[] = {branched_prepare(9, 11, 1, NULL), branched_prepare(12, 9, 2, NULL),
                             branched_prepare(1, 1, 3, NULL)};
    CHECK_OK(branched_try_many(setup.session, calls, 3));
    check_three(calls);
    CHECK_INT(stats_of(setup.session).allocations, 1);
    CHECK(stats_of(setup.session).arena_bytes <= options.max_arena_bytes);
    fixture_close(&setup);
}

static void run_staged(as_session *session, const int64_t (*sizes)[2], int32_t count) {
    staged_call calls[8];
    for (int32_t i = 0; i < count; i++) {
        calls[i] = staged_prepare(sizes[i][0], sizes[i][1]);
    }
    CHECK_OK(staged_try_many(session, calls, count));
    for (int32_t i = 0; i < count; i++) {
        staged_check(&calls[i]);
    }
}

/* An item that keeps one element takes the second variant, which only its data reveal. */
TEST(items_whose_data_break_a_rule_of_their_variant_take_another) {
    fixture setup = open_staged(NULL);
    run_staged(setup.session, (const int64_t[][2]){{3, 1}, {4, 3}, {9, 1}, {5, 0}, {7, 6}, {1, 1}}, 6);
    run_staged(setup.session, (const int64_t[][2]){{3, 1}, {4, 1}}, 2);
    CHECK_INT(stats_of(setup.session).calls, 8);
    fixture_close(&setup);
}

TEST(the_items_tensors_move_with_an_arena_that_grows_between_stages) {
    fixture setup = open_staged(NULL);
    run_staged(setup.session, (const int64_t[][2]){{301, 2}, {7, 2}, {450, 3}}, 3);
    uint64_t allocations = stats_of(setup.session).allocations;
    run_staged(setup.session, (const int64_t[][2]){{301, 299}, {7, 5}, {450, 333}}, 3);
    CHECK(stats_of(setup.session).allocations > allocations);
    fixture_close(&setup);
}

TEST(outputs_whose_sizes_depend_on_data_are_checked_by_item) {
    fixture setup = open_staged(NULL);
    staged_call calls[] = {staged_prepare(4, 3), staged_prepare(4, 2)};
    staged_call bad[] = {calls[0], calls[1]};
    bad[1].capacities[0] = sizeof(float);
    CHECK_STATUS(staged_try_many(setup.session, bad, 2), AS_LIMIT_EXCEEDED);
    CHECK_TEXT(test_error.path, "/items/1");
    bad[1] = calls[1];
    bad[1].outputs[0] = calls[0].outputs[0];
    CHECK_STATUS(staged_try_many(setup.session, bad, 2), AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "overlaps");
    CHECK_OK(staged_try_many(setup.session, calls, 2));
    staged_check(&calls[0]);
    staged_check(&calls[1]);
    fixture_close(&setup);
}
