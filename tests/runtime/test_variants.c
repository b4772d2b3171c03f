/* Sessions of a network with several variants. */
#include "native/runtime/session/session.h"
#include "tests/runtime/squeezed.h"

/* Without a plan if `high` is 0. */
static fixture start(int64_t low, int64_t high) {
    fixture setup = {0};
    spy_start();
    CHECK_OK(squeezed_build(&setup.network));
    CHECK_OK(high ? squeezed_plan(setup.network, low, high, &setup.plan) : AS_OK);
    fixture_start(&setup, NULL);
    return setup;
}

static void *filter_of(const as_session *session) {
    const as_network *network = session->network;
    int32_t tensor = 0;
    while (network->tensors[tensor].kind != AS_TENSOR_CONSTANT) {
        tensor++;
    }
    return as_residency_constant(session->weights, tensor);
}

TEST(ports_are_those_of_the_variant) {
    fixture setup = start(0, 0);
    as_port output;
    CHECK_OK(as_network_ports(setup.network, (int64_t[]){1}, NULL, &output, &test_error));
    CHECK(output.rank == 2 && output.dims[0] == 4);
    CHECK_OK(as_network_ports(setup.network, NULL, NULL, &output, &test_error));
    CHECK(output.rank == 3 && output.dims[1] == AS_ANY && output.bytes == 0);
    CHECK_STATUS(as_network_ports(setup.network, (int64_t[]){-1}, NULL, &output, &test_error),
                 AS_INVALID_SIZE);
    CHECK_CONTAINS(test_error.message, "nearest that works: 1)");
    fixture_close(&setup);
}

TEST(a_variant_outside_the_ranges_is_set_up_by_its_first_call_and_shares_weights) {
    fixture setup = start(2, 8);
    squeezed_run(setup.session, 3);
    CHECK(!setup.session->variants[1]);
    CHECK_INT(stats_of(setup.session).modules_loaded, 0);
    squeezed_run(setup.session, 1);
    CHECK(filter_of(setup.session->variants[1]) == filter_of(setup.session));
    as_session_stats stats = stats_of(setup.session);
    CHECK(stats.calls == 2 && stats.modules_loaded > 0);
    CHECK_CONTAINS(stats.last_event, "batch=1 the cost model chose the kernels: they are outside");
    uint64_t bytes;
    CHECK_OK(as_session_arena_bytes(setup.session, (int64_t[]){1}, &bytes, &test_error));
    CHECK_INT(bytes, stats.arena_bytes);
    fixture_close(&setup);
}

TEST(no_call_within_the_ranges_sets_anything_up) {
    fixture setup = start(1, 8);
    for (int64_t batch = 1; batch <= 8; batch++) {
        squeezed_run(setup.session, batch);
    }
    as_session_stats stats = stats_of(setup.session);
    CHECK_INT(stats.calls, 8);
    CHECK_INT(stats.modules_loaded + stats.allocations + stats.instantiations, 0);
    fixture_close(&setup);
}

TEST(a_variant_is_not_set_up_during_a_capture) {
    fixture setup = start(2, 8);
    squeezed_call call = squeezed_prepare(1);
    spy.is_capturing = true;
    CHECK_STATUS(squeezed_try(setup.session, &call), AS_UNSUPPORTED);
    spy.is_capturing = false;
    CHECK(!setup.session->variants[1]);
    CHECK_OK(squeezed_try(setup.session, &call));
    squeezed_check(&call);
    fixture_close(&setup);
}
