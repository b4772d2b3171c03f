/*
 * A libFuzzer target for the readers of JSON, plans, payloads, update plans and traces. What opens is asked
 * every kind of question, and each answer must be JSON. A plan that opens must also open after it is written.
 *
 *   clang -g -O1 -fsanitize=fuzzer,address,undefined -I. -Icore/include tests/tools/fuzz_documents.c \
 *       $(find core -name '*.c') -lm
 */
#include <stdlib.h>
#include <string.h>

#include "core/report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

static void check_answer(const as_text *answer, bool is_plan) {
    as_document *document;
    uint32_t kind = is_plan ? AS_DOCUMENT_PLAN : AS_DOCUMENT_JSON;
    as_status status = as_document_open(answer->data, answer->bytes, "answer", kind, &document, NULL);
    if (status != AS_OK && status != AS_LIMIT_EXCEEDED) {
        abort();
    }
    as_document_close(document);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    static const struct {
        const char *request;
        int32_t document_count;
        bool gives_plan;
    } questions[] = {
        {"{\"query\": \"merge\"}", 2, true},
        {"{\"query\": \"diff\"}", 2},
        {"{\"query\": \"check\"}", 1},
        {"{\"query\": \"summary\"}", 1},
        {"{\"query\": \"groups\"}", 1},
        {"{\"query\": \"group_map\"}", 1},
        {"{\"query\": \"candidates\"}", 1},
        {"{\"query\": \"outline\", \"sizes\": {\"height\": 9, \"width\": 16}}", 1},
        {"{\"query\": \"updates\"}", 1},
        {"{\"query\": \"advise\", \"buckets\": 3}", 1},
        {"{\"query\": \"histogram\", \"axis\": \"height*width\", \"max_bins\": 2}", 1},
        {"{\"query\": \"explain\", \"sizes\": {\"height\": 9, \"width\": 16}, \"from\": {\"width\": 900}}",
         1},
    };
    const uint32_t kinds =
        AS_DOCUMENT_PLAN | AS_DOCUMENT_GROUPING | AS_DOCUMENT_UPDATE_PLAN | AS_DOCUMENT_TRACE;
    as_document *document;
    as_error error;
    if (as_document_open((const char *)data, bytes, "input", kinds, &document, &error) != AS_OK) {
        return 0;
    }
    as_text answer = {0};
    for (size_t i = 0; i < AS_COUNT(questions); i++) {
        const char *request = questions[i].request;
        bool answered = as_report(request, strlen(request), (as_document *[]){document, document},
                                  questions[i].document_count, &answer, &error) == AS_OK;
        if (!answered) {
            as_report_error(&error, &answer);
        }
        check_answer(&answer, answered && questions[i].gives_plan);
    }
    as_text_release(&answer);
    as_document_close(document);
    return 0;
}
