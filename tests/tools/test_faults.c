/* Every query with each of its allocations failing in turn, and on plans with each of their values spoilt. */
#include "core/report/report.h"
#include "tests/support/allocations.h"
#include "tests/tools/edits.h"
#include "tests/tools/seeded_plan.h"

static const char spoilt_csv[] = "height,width\n1,2\n3,x\n";
static const char csv[] = "title\nwidth,height,batch\n30,20,1\n64,64,2\n9,700,3\n";
static const char json_lines[] = "{\"width\": 30}\n{\"width\": 64}\n";
static const char update_plan[] =
    "{\"plan\": [{\"op\": \"a\", \"updates\": {\"x\": {\"kind\": \"input\", \"index\": 0}}}],"
    "\"records\": [{\"op\": \"a\", \"kwargs\": [\"x\"], \"spec_keys\": []}], \"inputs\": [1]}";
static const char explain_request[] =
    "{\"query\": \"explain\", \"sizes\": {\"batch\": 9, \"height\": 90, \"width\": 90},"
    "\"from\": {\"batch\": 1, \"height\": 9, \"width\": 9}}";

static as_status ask(const char *request, const char *first, const char *second, as_text *out) {
    const char *files[] = {first, second};
    as_document *documents[2] = {0};
    int32_t count = second ? 2 : 1;
    as_status status = AS_OK;
    for (int32_t i = 0; status == AS_OK && i < count; i++) {
        uint32_t kinds = files[i] == csv || files[i] == spoilt_csv || files[i] == json_lines
                             ? AS_DOCUMENT_TRACE
                             : AS_DOCUMENT_PLAN | AS_DOCUMENT_UPDATE_PLAN;
        status = as_document_open(files[i], strlen(files[i]), "file", kinds, &documents[i], &test_error);
    }
    if (status == AS_OK) {
        status = as_report(request, strlen(request), documents, count, out, &test_error);
    }
    as_document_close(documents[0]);
    as_document_close(documents[1]);
    return status;
}

static void fail_each_allocation(const char *request, const char *first, const char *second) {
    as_text right = {0};
    CHECK_OK(ask(request, first, second, &right));
    for (int64_t attempt = 0, failed = true; failed; attempt++) {
        as_text text = {0};
        check_context("%s, allocation %d", request, (int)attempt);
        allocation_refusal = (refusal){.after = attempt, .times = 1};
        as_status status = ask(request, first, second, &text);
        failed = allocations_allow() > 0;
        CHECK(failed || attempt > 0);
        CHECK_STATUS(status, failed ? AS_OUT_OF_MEMORY : AS_OK);
        CHECK_TEXT(failed ? right.data : text.data, right.data);
        as_text_release(&text);
    }
    as_text_release(&right);
}

static as_text tuned_text(int32_t layer_count, uint64_t seed) {
    as_plan *plan = test_tuned_plan(layer_count, 3, seed);
    as_text text = test_plan_text(plan);
    as_plan_free(plan);
    return text;
}

TEST(running_out_of_memory_is_a_status) {
    as_text plan = tuned_text(3, 1);
    as_text other = tuned_text(3, 2);
    as_text renamed = test_replace(other.data, "made-up GPU", "another GPU");
    const char *const cases[][3] = {
        {"{\"query\": \"summary\"}", plan.data},
        {"{\"query\": \"group_map\"}", plan.data},
        {"{\"query\": \"groups\"}", plan.data},
        {"{\"query\": \"graph\"}", plan.data},
        {"{\"query\": \"nearest\", \"sizes\": {\"batch\": 2, \"height\": 9, \"width\": 9}}", plan.data},
        {"{\"query\": \"shapes\", \"sizes\": {\"batch\": 2, \"height\": 9, \"width\": 9}}", plan.data},
        {"{\"query\": \"check\"}",
         "[{\"op\": \"a\", \"op\": \"b\", \"updates\": {\"x\": {\"kind\": \"none\", \"y\": 1}}}]"},
        {"{\"query\": \"summary\"}", spoilt_csv},
        {"{\"query\": \"score\", \"axis\": \"n*width\", \"sizes\": {\"n\": 2}, \"bounds\": [9]}", csv},
        {"{\"query\": \"candidates\", \"layer\": 1}", plan.data},
        {explain_request, plan.data},
        {"{\"query\": \"check\"}", plan.data, csv},
        {"{\"query\": \"diff\"}", plan.data, renamed.data},
        {"{\"query\": \"merge\"}", plan.data, renamed.data},
        {"{\"query\": \"updates\"}", update_plan},
        {"{\"query\": \"advise\", \"axes\": [\"width*height\"], \"buckets\": 2}", csv},
        {"{\"query\": \"histogram\", \"axis\": \"width\"}", json_lines},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        fail_each_allocation(cases[i][0], cases[i][1], cases[i][2]);
    }
    as_text_release(&plan);
    as_text_release(&other);
    as_text_release(&renamed);
}

TEST(a_new_plan_survives_running_out_of_memory) {
    as_network *network = test_chain_network(2, 1);
    as_status status = AS_OUT_OF_MEMORY;
    for (int64_t attempt = 0; status != AS_OK; attempt++) {
        as_plan *plan;
        allocation_refusal = (refusal){.after = attempt, .times = 1};
        status = as_plan_new(network, (as_interval[]){{1, 2}, {8, 64}, {8, 64}}, NULL, 0, &plan, &test_error);
        bool failed = allocations_allow() > 0;
        CHECK_STATUS(status, failed ? AS_OUT_OF_MEMORY : AS_OK);
        CHECK(!plan == failed);
        as_plan_free(plan);
    }
    as_network_free(network);
}

typedef struct original {
    as_text text;
    int32_t accepted_edits;
} original;

/* An edited plan is refused with a message, or else every question about it gets valid JSON or a status. */
static void question_edit(void *context, const char *pointer, const as_text *edited) {
    (void)pointer;
    original *plan = context;
    const char *const requests[] = {"{\"query\": \"check\"}", explain_request, "{\"query\": \"diff\"}"};
    for (size_t i = 0; i < AS_COUNT(requests); i++) {
        as_text text = {0};
        as_arena arena = {0};
        const as_json *root;
        if (ask(requests[i], edited->data, i == 2 ? plan->text.data : NULL, &text) != AS_OK) {
            CHECK(test_error.message[0] && test_error.status != AS_OUT_OF_MEMORY);
            return;
        }
        CHECK_OK(as_json_parse(&arena, text.data, text.bytes, &root, &test_error));
        as_arena_release(&arena);
        as_text_release(&text);
    }
    plan->accepted_edits++;
}

TEST(no_edited_value_does_harm) {
    uint64_t state = 5;
    for (int round = 0; round < 4; round++) {
        as_network *network = round ? test_random_conv(&state) : test_chain_network(2, 1);
        as_buckets spec = {"height*width", (int64_t[]){4096}, 1};
        as_plan *plan;
        CHECK_OK(
            as_plan_new(network, (as_interval[]){{1, 2}, {8, 64}, {8, 64}}, &spec, 1, &plan, &test_error));
        test_seed_plan(plan, test_plan_device(plan, "made-up GPU"), 2, AS_NONE, state);
        original unedited = {test_plan_text(plan)};
        visit_edits(&unedited.text, "", question_edit, &unedited);
        CHECK(unedited.accepted_edits > 100);
        as_text_release(&unedited.text);
        as_plan_free(plan);
        as_network_free(network);
    }
}
