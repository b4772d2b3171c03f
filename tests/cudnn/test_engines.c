#include <pthread.h>
#include <stdlib.h>

#include "native/cuda/cuda_device.h"
#include "native/cudnn/cudnn_engines.h"
#include "tests/support/conformance.h"

static as_cudnn *library;

static as_cudnn *test_cudnn(void) {
    as_cuda_enter(as_cuda(test_lab()->device));
    if (!library && as_cudnn_open(test_lab()->device, &library, &test_error) != AS_OK) {
        CHECK_INT(test_error.status, AS_UNAVAILABLE);
        check_skip(test_error.message);
    }
    return library;
}

typedef struct subject {
    as_network *network;
    as_trial *trial;
    as_cudnn_choices choices;
    const as_cudnn_plan *plan;
    as_buffer workspace;
} subject;

static subject open_subject(const char *conv, int64_t batch) {
    subject s = {.network = conv_case_network(&(conv_case){.conv = conv})};
    const int64_t axes[] = {batch, 17, 22};
    CHECK_OK(as_trial_create(test_lab(), s.network, 0, axes, &(as_trial_options){0}, &s.trial, &test_error));
    CHECK_OK(as_cudnn_list(test_cudnn(), s.trial->layer, s.trial->sizes, &s.choices, &test_error));
    return s;
}

static void close_subject(subject *s) {
    free(s->choices.items);
    as_trial_destroy(s->trial);
    as_network_free(s->network);
}

static as_status run_plan(void *context, as_error *error) {
    const subject *s = context;
    void *const *operands = s->trial->operands;
    return as_cudnn_plan_run(s->plan, operands[AS_OPERAND_A], operands[AS_OPERAND_B],
                             operands[AS_OPERAND_OUT], s->workspace.data, test_lab()->stream, error);
}

static as_status check_plan(subject *s, const as_cudnn_plan *plan) {
    s->plan = plan;
    size_t bytes = (size_t)as_cudnn_plan_workspace_bytes(plan);
    CHECK_OK(as_buffer_create(test_lab(), bytes, 0, false, &s->workspace, &test_error));
    as_status status = as_trial_check(s->trial, &(as_runner){run_plan, s, 1}, NULL, &test_error);
    as_buffer_destroy(test_lab(), &s->workspace);
    return status;
}

/* Some engines miss our tolerance by design, as Winograd's do, so one right plan is asked for. */
static const as_cudnn_config *first_right_config(subject *s) {
    for (int32_t i = 0; i < s->choices.count; i++) {
        const as_cudnn_choice *choice = &s->choices.items[i];
        as_cudnn_plan *plan;
        if (choice->flags & AS_CUDNN_COMPILES ||
            as_cudnn_plan_create(test_cudnn(), s->trial->layer, s->trial->sizes, &choice->config, &plan,
                                 &test_error) != AS_OK) {
            continue;
        }
        as_status status = check_plan(s, plan);
        as_cudnn_plan_destroy(plan);
        if (status == AS_OK) {
            return &choice->config;
        }
    }
    FAIL("none of %d configs is right; the last error: %s", (int)s->choices.count, test_error.message);
}

TEST(each_pass_type_and_layout_has_a_right_engine) {
    static const char *const convs[] = {
        "c=16 k=24 filter=3 pad=1",
        "pass=dgrad c=16 k=24 groups=2 filter=3x2 stride=2x3 dilation=2x1 pad=2x0",
        "pass=wgrad mode=tf32 c=16 k=24 filter=3 stride=2 pad=1",
        "mode=f16 c=16 k=24 filter=4 pad=1 pad_after=2",
        "pass=wgrad mode=bf16 c=16 k=24 filter=1x3",
    };
    for (size_t i = 0; i < AS_COUNT(convs); i++) {
        subject s = open_subject(convs[i], 3);
        first_right_config(&s);
        for (int32_t c = 0; c < s.choices.count; c++) {
            const as_cudnn_choice *choice = &s.choices.items[c];
            CHECK(s.trial->layer->precision != AS_PRECISION_F32 || !(choice->flags & AS_CUDNN_TENSOR_CORES));
            CHECK(c == 0 || choice[-1].rank <= choice->rank);
        }
        CHECK(s.choices.items[0].rank < INT32_MAX);
        close_subject(&s);
    }
}

TEST(what_cudnn_cannot_express_has_no_configs) {
    static const struct {
        const char *conv;
        int64_t batch;
    } cases[] = {{"c=8 k=8 bias=1", 1}, {"c=8 k=8 alpha=2", 1}, {"c=8 k=8 pad=-1", 1}, {"c=8 k=8", 0}};
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        subject s = open_subject(cases[i].conv, cases[i].batch);
        as_cudnn_plan *plan;
        CHECK_INT(s.choices.count, 0);
        CHECK_STATUS(as_cudnn_plan_create(test_cudnn(), s.trial->layer, s.trial->sizes, &(as_cudnn_config){0},
                                          &plan, &test_error),
                     AS_UNSUPPORTED);
        close_subject(&s);
    }
}

TEST(the_cache_serves_more_sizes_than_it_holds) {
    subject subjects[3];
    for (int i = 0; i < 3; i++) {
        subjects[i] = open_subject("c=16 k=24 filter=3 pad=1", 3 + i);
    }
    const as_cudnn_config *config = first_right_config(&subjects[0]);
    as_cudnn_cache *cache;
    const as_cudnn_plan *plans[3] = {0};
    CHECK_OK(as_cudnn_cache_create(test_cudnn(), subjects[0].trial->layer, 2, &cache, &test_error));
    static const int order[] = {0, 1, 0, 2, 0, 1};
    for (size_t i = 0; i < AS_COUNT(order); i++) {
        const as_cudnn_plan *kept = plans[0];
        subject *s = &subjects[order[i]];
        CHECK_OK(as_cudnn_cache_find(cache, s->trial->sizes, config, &plans[order[i]], &test_error));
        CHECK_OK(check_plan(s, plans[order[i]]));
        CHECK(i == 0 || plans[0] == kept);
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        CHECK_STATUS(as_cudnn_cache_find(cache, subjects[0].trial->sizes, &(as_cudnn_config){.engine = 9999},
                                         &plans[0], &test_error),
                     AS_UNSUPPORTED);
    }
    as_cudnn_cache_destroy(cache);
    for (int i = 0; i < 3; i++) {
        close_subject(&subjects[i]);
    }
}

typedef struct builder {
    pthread_t thread;
    const as_trial *trial;
    const as_cudnn_config *config;
    as_cudnn_plan *plan;
} builder;

static void *build(void *context) {
    builder *b = context;
    CHECK_OK(as_cudnn_plan_create(test_cudnn(), b->trial->layer, b->trial->sizes, b->config, &b->plan,
                                  &test_error));
    return NULL;
}

TEST(plans_built_on_other_threads_run_here) {
    subject s = open_subject("pass=dgrad mode=f16 c=32 k=32 filter=3 pad=1", 2);
    const as_cudnn_config *config = first_right_config(&s);
    builder builders[4];
    for (size_t i = 0; i < AS_COUNT(builders); i++) {
        builders[i] = (builder){.trial = s.trial, .config = config};
        CHECK_INT(pthread_create(&builders[i].thread, NULL, build, &builders[i]), 0);
    }
    for (size_t i = 0; i < AS_COUNT(builders); i++) {
        CHECK_INT(pthread_join(builders[i].thread, NULL), 0);
        CHECK_OK(check_plan(&s, builders[i].plan));
        as_cudnn_plan_destroy(builders[i].plan);
    }
    close_subject(&s);
}
