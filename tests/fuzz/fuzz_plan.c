/* Plans and grouping payloads, and every question about them. A plan that opens must open once written. */
#include <string.h>

#include "tests/fuzz/questions.h"

static const char trace_text[] = "batch,height,width\n1,9,16\n2,300,7\n";

static void ask_about_plan(as_document *plan) {
    static const char *const requests[] = {
        "{\"query\": \"summary\"}",
        "{\"query\": \"group_map\"}",
        "{\"query\": \"candidates\"}",
        "{\"query\": \"explain\", \"items\": [{\"height\": 9, \"width\": 16}, {\"height\": 700, \"width\": "
        "3}], "
        "\"from\": {\"item_count\": 1024}}",
        "{\"query\": \"graph\"}",
        "{\"query\": \"shapes\", \"sizes\": {\"height\": 9, \"width\": 16}}",
        "{\"query\": \"outline\", \"sizes\": {\"height\": 9, \"width\": 16}}",
        "{\"query\": \"explain\", \"sizes\": {\"height\": 9, \"width\": 16}, \"from\": {\"width\": 900}}",
        "{\"query\": \"explain\", \"sizes\": {\"batch\": 3, \"height\": 70000, \"width\": 40000}, "
        "\"alignment_bytes\": 4}",
        "{\"query\": \"explain\", \"sizes\": {\"batch\": 0, \"height\": 4398046511104, \"width\": "
        "4398046511104}}",
    };
    for (size_t i = 0; i < AS_COUNT(requests); i++) {
        fuzz_ask(requests[i], plan, NULL);
    }
    as_document *trace = fuzz_open(trace_text, strlen(trace_text), AS_DOCUMENT_TRACE);
    fuzz_ask("{\"query\": \"check\"}", plan, trace);
    as_document_close(trace);
}

static void compare_with_copy(as_document *plan) {
    as_text text = fuzz_answer("{\"query\": \"text\"}", plan, NULL);
    as_document *copy = fuzz_open(text.data, text.bytes, AS_DOCUMENT_PLAN);
    REQUIRE(copy);
    as_text again = fuzz_answer("{\"query\": \"text\"}", copy, NULL);
    REQUIRE(again.data && strcmp(text.data, again.data) == 0);
    fuzz_ask("{\"query\": \"diff\"}", plan, copy);

    as_text merged = fuzz_answer("{\"query\": \"merge\"}", plan, copy);
    as_document *whole = fuzz_open(merged.data, merged.bytes, AS_DOCUMENT_PLAN);
    REQUIRE(whole);
    as_document_close(whole);
    as_document_close(copy);
    as_text_release(&merged);
    as_text_release(&again);
    as_text_release(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    as_document *document = fuzz_open(data, bytes, AS_DOCUMENT_PLAN | AS_DOCUMENT_GROUPING);
    if (!document) {
        return 0;
    }
    fuzz_ask("{\"query\": \"check\"}", document, NULL);
    fuzz_ask("{\"query\": \"groups\"}", document, NULL);
    fuzz_ask("{\"query\": \"groups\", \"values\": [30, 27]}", document, NULL);
    if (as_document_kind_of(document) == AS_DOCUMENT_PLAN) {
        ask_about_plan(document);
        compare_with_copy(document);
    }
    as_document_close(document);
    return 0;
}
