/*
 * A plan is data. Each value of a tuned plan is spoilt in turn, and the plan is then refused with a message,
 * or else a session runs it, with exact results and with no write outside its operands.
 */
#include <inttypes.h>

#include "tests/runtime/fixture.h"
#include "tests/support/plans.h"
#include "tests/tools/edits.h"

enum {
    MAX_ARENA_BYTES = 16 << 20 /* for edited ranges */
};

typedef struct subject {
    fixture setup;
    const as_device_ops *watched_ops;
    as_trial *trials[2]; /* for a single convolution, at `sizes` */
    int64_t unread, unstarted, run, planned;
} subject;

/* In the first group and in the last. */
static const int64_t sizes[2][3] = {{1, 4, 7}, {2, 5, 23}};
static subject current;

/* All that reaches a compiler is the session's own layer, and a variant that its family offers for that. */
static void check_load(as_device *device, as_module_request *requests, size_t count) {
    const as_network *network = current.setup.network;
    for (const as_module_request *request = requests; request < requests + count; request++) {
        CHECK(!request->source_text && !(request->config && strstr(request->config, "injected")));
        if (request->variant) {
            as_variants offered;
            CHECK(request->layer >= network->layers &&
                  request->layer < network->layers + network->layer_count);
            as_family_variants(request->variant->family, request->layer, &device->target, &offered);
            CHECK(as_variants_have(&offered, request->variant));
        }
    }
    current.watched_ops->load(device, requests, count);
}

static as_status start_session(const as_plan *plan, as_session **out) {
    as_device *device = test_device();
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.accept_foreign_plan = true;
    options.max_arena_bytes = MAX_ARENA_BYTES;
    as_device_ops ops = *device->ops;
    ops.load = check_load;
    current.watched_ops = device->ops;
    device->ops = &ops;
    as_status status = as_session_create(current.setup.network, device, plan, &options, out, &test_error);
    device->ops = current.watched_ops;
    return status;
}

static void check_results(as_session *session) {
    for (int i = 0; i < 2 && current.trials[i]; i++) {
        CHECK_OK(as_trial_reset_outputs(current.trials[i], &test_error));
        CHECK_OK(run_trial(&(fixture){.session = session}, current.trials[i], sizes[i], test_lab()->stream));
        check_output(current.trials[i]);
    }
    for (int i = 0; i < 2 && !current.trials[i]; i++) {
        branched_call call = branched_prepare(sizes[i][1], sizes[i][2], 1, NULL);
        branched_run(session, &call, NULL);
        branched_check(&call, NULL);
    }
}

static void try_edit(void *context, const char *pointer, const as_text *edited) {
    (void)context;
    as_plan *plan;
    as_session *session = NULL;
    test_error = (as_error){0};
    as_status status = as_plan_read(edited->data, edited->bytes, &plan, &test_error);
    current.unread += status != AS_OK;
    if (status == AS_OK) {
        status = start_session(plan, &session);
        current.unstarted += status != AS_OK;
    }
    if (status == AS_OK) {
        /* An update plan says exactly one thing, so no edit of it can pass. */
        CHECK(strncmp(pointer, "/update_plan", strlen("/update_plan")) != 0);
        check_results(session);
        current.run++;
        current.planned += stats_of(session).unplanned_calls == 0;
    } else {
        CHECK(test_error.status == status && test_error.message[0]);
        CHECK(status != AS_OUT_OF_MEMORY && status != AS_DEVICE_ERROR && status != AS_COMPILE_ERROR);
    }
    as_session_destroy(session);
    as_plan_destroy(plan);
}

/*
 * Nothing else in a plan takes a path that differs between devices, and sessions are slow on the others.
 * Under compute-sanitizer they are slower still.
 */
static const char *edited_part(void) {
    if (getenv("ANYSHAPE_SANITIZER")) {
        return "/devices/0/policies/0/";
    }
    return as_device_is_gpu(test_device()) ? "/devices/0/" : "";
}

static void try_edits(const char *under) {
    as_text text = test_plan_text(current.setup.plan);
    visit_edits(&text, under, try_edit, NULL);
    printf("  refused on reading: %" PRId64 ", by the session: %" PRId64 "; run: %" PRId64
           ", of them as planned: %" PRId64 "\n",
           current.unread, current.unstarted, current.run, current.planned);
    CHECK(current.unread > 0 && current.planned > 0);
    as_text_release(&text);
    as_trial_destroy(current.trials[0]);
    as_trial_destroy(current.trials[1]);
    fixture_close(&current.setup);
}

static void open_conv(const char *conv) {
    current = (subject){.setup = fixture_open(conv)};
    for (int i = 0; i < 2; i++) {
        current.trials[i] = fixture_trial(&current.setup, sizes[i], (as_trial_options){0});
    }
}

TEST(a_thin_convolution) {
    open_conv(THIN_LAYER);
    fixture_tune(&current.setup);
    try_edits(edited_part());
}

TEST(a_convolution_whose_sums_are_split) {
    open_conv("pass=wgrad c=8 k=16 filter=3");
    fixture_tune(&current.setup);
    try_edits(edited_part());
}

TEST(a_network_with_branches) {
    static const as_range ranges[] = {{"height", 1, 8}, {"width", 1, 30}};
    current = (subject){.setup.network = branched_network()};
    CHECK_OK(as_plan_create(current.setup.network, ranges, 2,
                            &(as_buckets){"height*width", (int64_t[]){50}, 1}, 1, &current.setup.plan,
                            &test_error));
    fixture_tune(&current.setup);
    try_edits(edited_part());
}
