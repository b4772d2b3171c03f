/* Calls on a stream that the caller is capturing into a graph of its own. */
#include "tests/model/sketch.h"
#include "tests/runtime/fixture.h"

#ifdef AS_HAVE_CUDA
#include "native/cuda/cuda_device.h"

static const as_driver *driver;

static void begin_capture(void) {
    CHECK_OK(as_driver_open(&driver, &test_error));
    as_cuda_enter_queue(as_cuda(test_device()));
    CHECK_INT(driver->cuStreamBeginCapture(test_lab()->stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
}

static CUgraphExec end_capture(void) {
    CUgraph graph;
    CUgraphExec instance;
    CHECK_INT(driver->cuStreamEndCapture(test_lab()->stream, &graph), CUDA_SUCCESS);
    CHECK_INT(driver->cuGraphInstantiateWithFlags(&instance, graph, 0), CUDA_SUCCESS);
    driver->cuGraphDestroy(graph);
    return instance;
}

static void replay_once(CUgraphExec instance) {
    CHECK_INT(driver->cuGraphLaunch(instance, test_lab()->stream), CUDA_SUCCESS);
    CHECK_OK(as_device_finish(test_device(), test_lab()->stream, &test_error));
    driver->cuGraphExecDestroy(instance);
}

TEST(captured_calls_become_the_callers_graph) {
    fixture setup = fixture_ready(THIN_LAYER);
    const int64_t sizes[3][3] = {{2, 9, 7}, {3, 20, 37}, {1, 9, 300}};
    as_trial *trials[3];
    for (int i = 0; i < 3; i++) {
        trials[i] = fixture_trial(&setup, sizes[i], (as_trial_options){0});
    }
    spy = (spy_state){0};
    begin_capture();
    CHECK_OK(run_trial(&setup, trials[0], sizes[0], test_lab()->stream));
    CHECK_STATUS(run_trial(&setup, trials[2], sizes[2], test_lab()->stream), AS_UNSUPPORTED);
    CHECK_CONTAINS(test_error.message, "run them once before the capture");
    CHECK_OK(run_trial(&setup, trials[1], sizes[1], test_lab()->stream));
    CUgraphExec instance = end_capture();
    CHECK_INT(spy.loads + spy.allocations + spy.instantiations + spy.updates + spy.replays, 0);
    CHECK_STATUS(as_trial_judge(trials[0], NULL, &test_error), AS_WRONG_RESULT); /* nothing has run yet */

    fixture_check(&setup, 1, 4, 33);
    replay_once(instance);
    for (int i = 0; i < 3; i++) {
        if (i < 2) {
            check_output(trials[i]);
        }
        as_trial_destroy(trials[i]);
    }
    fixture_close(&setup);
}

TEST(a_session_with_a_plan_for_batches_says_that_it_cannot_be_captured) {
    fixture setup = {.network = branched_network()};
    CHECK_OK(branched_plan_batches(setup.network, 3, &setup.plan));
    fixture_start(&setup, NULL);
    branched_call call = branched_prepare(6, 7, 2, NULL);
    begin_capture();
    CHECK_STATUS(branched_try(setup.session, &call, test_lab()->stream), AS_UNSUPPORTED);
    CHECK_CONTAINS(test_error.message, "whose plan is for batches");
    replay_once(end_capture());
    branched_free(&call, NULL);
    fixture_close(&setup);
}

TEST(a_captured_network_outlives_the_growth_of_the_arena) {
    as_stream stream = test_lab()->stream;
    as_network *network = branched_network();
    as_session *session;
    CHECK_OK(as_session_create(network, test_device(), NULL, NULL, &session, &test_error));
    branched_call warm_up = branched_prepare(6, 7, 1, stream);
    branched_call captured = branched_prepare(6, 7, 2, stream);
    branched_call larger = branched_prepare(20, 19, 3, stream);
    branched_run(session, &warm_up, stream);
    branched_check(&warm_up, stream);
    begin_capture();
    branched_run(session, &captured, stream);
    CUgraphExec instance = end_capture();
    branched_run(session, &larger, stream);
    CHECK_INT(stats_of(session).allocations, 2);
    replay_once(instance);
    branched_check(&captured, stream);
    branched_check(&larger, stream);
    as_session_destroy(session);
    as_network_destroy(network);
}

TEST(a_captured_call_needs_a_seed_for_its_random_numbers) {
    as_stream stream = test_lab()->stream;
    as_network *network = sketch_at("y = RandomUniform shape=1,1; output y", AS_PRECISION_F32);
    as_session *session;
    void *y;
    float plain, replayed;
    CHECK_OK(as_session_create(network, test_device(), NULL, NULL, &session, &test_error));
    CHECK_OK(as_device_allocate(test_device(), sizeof plain, stream, &y, &test_error));
    as_session_seed_next_call(session, 5);
    CHECK_OK(as_session_run(session, NULL, NULL, &y, stream, &test_error));
    CHECK_OK(as_device_download(test_device(), &plain, y, sizeof plain, stream, &test_error));
    CHECK_OK(as_session_run(session, NULL, NULL, &y, stream, &test_error));
    begin_capture();
    CHECK_STATUS(as_session_run(session, NULL, NULL, &y, stream, &test_error), AS_UNSUPPORTED);
    CHECK_TEXT(test_error.path, "seed");
    as_session_seed_next_call(session, 5);
    CHECK_OK(as_session_run(session, NULL, NULL, &y, stream, &test_error));
    replay_once(end_capture());
    CHECK_OK(as_device_download(test_device(), &replayed, y, sizeof replayed, stream, &test_error));
    CHECK_NEAR(replayed, plain, 0);
    as_device_free(test_device(), y, stream);
    as_session_destroy(session);
    as_network_destroy(network);
}
#else
TEST(needs_cuda) {
    check_skip("this build has no CUDA device");
}
#endif
