#include "tests/tools/edited_sessions.h"

#include <inttypes.h>

#include "tests/support/plans.h"
#include "tests/tools/edits.h"

enum {
    MAX_ARENA_BYTES = 16 << 20 /* for edited ranges */
};

typedef struct subject {
    const fixture *setup;
    const as_device_ops *watched_ops;
    as_trial *trials[2]; /* for a single convolution, at `sizes` */
    edit_counts counts;
} subject;

/* In the first group and in the last. */
static const int64_t sizes[2][3] = {{1, 4, 7}, {2, 5, 23}};
static subject current;

/* All that reaches a compiler is the session's own layer, and a variant that its family offers for that. */
static void check_load(as_device *device, as_module_request *requests, size_t count) {
    const as_network *first = current.setup->network;
    const as_network *network = current.setup->plan->network->is_ragged ? first->ragged : first;
    for (const as_module_request *request = requests; request < requests + count; request++) {
        CHECK(!request->source_text && !(request->config && strstr(request->config, "injected")));
        if (request->variant) {
            CHECK(request->layer >= network->layers &&
                  request->layer < network->layers + network->layer_count);
            CHECK(as_variant_is_offered(request->variant, request->layer, &device->target));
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
    as_status status = as_session_create(current.setup->network, device, plan, &options, out, &test_error);
    device->ops = current.watched_ops;
    return status;
}

static void check_batch(as_session *session) {
    branched_call calls[3];
    for (int i = 0; i < 3; i++) {
        calls[i] = branched_prepare(6 - i, 1 + 4 * i, (uint64_t)i + 1, NULL);
    }
    CHECK_OK(branched_try_many(session, calls, 3));
    for (int i = 0; i < 3; i++) {
        branched_check(&calls[i], NULL);
    }
}

static void check_results(as_session *session) {
    if (current.setup->plan->network->is_ragged) {
        check_batch(session);
        return;
    }
    for (int i = 0; i < 2 && current.trials[i]; i++) {
        CHECK_OK(as_trial_check_session(current.trials[i], session, sizes[i], NULL, &test_error));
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
    current.counts.unread += status != AS_OK;
    if (status == AS_OK) {
        status = start_session(plan, &session);
        current.counts.unstarted += status != AS_OK;
    }
    if (status == AS_OK) {
        /* An update plan says exactly one thing, so no edit of it can pass. */
        CHECK(strncmp(pointer, "/update_plan", strlen("/update_plan")) != 0);
        check_results(session);
        current.counts.run++;
        current.counts.planned += stats_of(session).unplanned_calls == 0;
        current.counts.on_cudnn += stats_of(session).cudnn_calls > 0;
    } else {
        CHECK(test_error.status == status && test_error.message[0]);
        CHECK(status != AS_OUT_OF_MEMORY && status != AS_DEVICE_ERROR && status != AS_COMPILE_ERROR);
    }
    as_session_destroy(session);
    as_plan_destroy(plan);
}

edit_counts run_edited_plans(const fixture *setup, const char *under) {
    current = (subject){.setup = setup};
    for (int i = 0; i < 2 && setup->network->layer_count == 1; i++) {
        current.trials[i] = fixture_trial(setup, sizes[i], (as_trial_options){0});
    }
    as_text text = test_plan_text(setup->plan);
    visit_edits(&text, under, try_edit, NULL);
    as_text_release(&text);
    as_trial_destroy(current.trials[0]);
    as_trial_destroy(current.trials[1]);
    edit_counts counts = current.counts;
    printf("  %" PRId64 " edits refused on reading, %" PRId64 " by the session, and %" PRId64 " run\n",
           counts.unread, counts.unstarted, counts.run);
    return counts;
}
