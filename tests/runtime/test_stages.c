/* Sessions of a network whose sizes depend on data. */
#include "native/runtime/session/session.h"
#include "tests/runtime/staged.h"

/* Without a plan if `most` is 0. */
static fixture start(int64_t most, const as_session_options *options) {
    fixture setup = {0};
    spy_start();
    CHECK_OK(staged_build(&setup.network));
    if (most > 0) {
        CHECK_OK(staged_plan(setup.network, most, &setup.plan));
        fixture_estimate(&setup);
    }
    fixture_start(&setup, options);
    return setup;
}

TEST(a_caller_gives_only_its_own_axes) {
    fixture setup = start(20, NULL);
    CHECK_INT(as_network_axis_count(setup.network), 1);
    CHECK(!as_network_axis_name(setup.network, 1) && !as_network_data_axis_name(setup.network, 2));
    CHECK_CONTAINS(as_network_data_axis_name(setup.network, 1), "size_2");
    CHECK(setup.plan->ranges[1].high == 20 && setup.plan->ranges[2].high == 8 * 20);
    as_port input;
    as_port outputs[2];
    int64_t axis = 7;
    CHECK_OK(as_network_ports(setup.network, &axis, &input, outputs, &test_error));
    CHECK(input.dims[0] == 7 && outputs[1].dims[0] == AS_ANY && outputs[1].bytes == 0);
    input.dims[0] = 9;
    CHECK_OK(as_network_find_axes(setup.network, &input, &axis, &test_error));
    CHECK_INT(axis, 9);
    CHECK_STATUS(as_session_run(setup.session, &axis, (const void *[]){&axis}, (void *[]){NULL, NULL}, NULL,
                                &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "as_session_run_sized");
    fixture_close(&setup);
}

TEST(a_steady_call_reads_once_for_each_boundary_and_sets_nothing_up) {
    fixture setup = start(20, NULL);
    for (int64_t length = 2; length <= 20; length += 3) {
        staged_call call = staged_prepare(length, length == 11 ? 0 : length / 2 + 1);
        spy.host_copies = spy.replays = spy.launches = 0;
        CHECK_OK(staged_try(setup.session, &call, NULL));
        CHECK(spy.host_copies == 2 && spy.replays == 2 + (call.kept > 0) && spy.launches == 0);
        staged_check(&call);
    }
    CHECK_INT(stats_of(setup.session).unplanned_calls, 0);
    staged_run(setup.session, 9, 1);
    as_session_stats stats = stats_of(setup.session);
    CHECK_INT(stats.calls, 8);
    CHECK_INT(stats.modules_loaded + stats.allocations + stats.instantiations, 0);
    fixture_close(&setup);
}

TEST(the_arena_grows_between_stages_and_keeps_what_they_carry) {
    fixture setup = start(0, NULL);
    staged_run(setup.session, 4500, 2);
    uint64_t before = stats_of(setup.session).allocations;
    staged_run(setup.session, 4500, 1200);
    CHECK(stats_of(setup.session).allocations > before);
    fixture_close(&setup);
}

TEST(too_small_a_capacity_says_what_is_needed_and_writes_nothing) {
    fixture setup = start(0, NULL);
    staged_call call = staged_prepare(6, 4);
    float first = 77;
    CHECK_OK(as_device_upload(test_device(), call.outputs[0], &first, sizeof first, NULL, &test_error));
    call.capacities[1] = 95;
    CHECK_STATUS(staged_try(setup.session, &call, NULL), AS_LIMIT_EXCEEDED);
    CHECK_CONTAINS(test_error.message, "\"counted\" needs 96 bytes, and its capacity is 95");
    CHECK_OK(as_device_download(test_device(), &first, call.outputs[0], sizeof first, NULL, &test_error));
    CHECK(first == 77 && stats_of(setup.session).calls == 0);
    call.capacities[1] = call.ports[1].bytes;
    CHECK_OK(staged_try(setup.session, &call, NULL));
    staged_check(&call);
    fixture_close(&setup);
}

TEST(a_size_from_data_is_held_to_the_arenas_cap) {
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.max_arena_bytes = 66000;
    fixture setup = start(0, &options);
    staged_run(setup.session, 4800, 2);
    staged_call call = staged_prepare(4800, 4800);
    CHECK_STATUS(staged_try(setup.session, &call, NULL), AS_LIMIT_EXCEEDED);
    CHECK_CONTAINS(test_error.path, "max_arena_bytes");
    CHECK(stats_of(setup.session).arena_bytes <= options.max_arena_bytes);
    as_device_free(test_device(), call.input, NULL);
    as_device_free(test_device(), call.outputs[0], NULL);
    as_device_free(test_device(), call.outputs[1], NULL);
    staged_run(setup.session, 4800, 3);
    fixture_close(&setup);
}

TEST(a_call_is_not_captured) {
    fixture setup = start(20, NULL);
    staged_call call = staged_prepare(6, 4);
    spy.is_capturing = true;
    spy.launches = 0;
    CHECK_STATUS(staged_try(setup.session, &call, NULL), AS_UNSUPPORTED);
    CHECK_INT(spy.launches, 0);
    spy.is_capturing = false;
    CHECK_OK(staged_try(setup.session, &call, NULL));
    staged_check(&call);
    fixture_close(&setup);
}

TEST(branches_run_side_by_side_within_a_stage) {
    fixture setup = start(20, NULL);
    as_session *session;
    CHECK_OK(as_session_open(setup.network, test_device(), setup.plan, NULL, AS_BRANCH_ALWAYS, &session,
                             &test_error));
    CHECK(session->dispatch->order.has_branches);
    staged_run(session, 20, 13);
    staged_run(session, 3, 2);
    as_session_destroy(session);
    fixture_close(&setup);
}
