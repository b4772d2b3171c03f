#include "tests/fuzz/questions.h"

#include <string.h>

#include "core/json/json.h"

static void require_refusal(as_status status, const as_error *error) {
    REQUIRE(error->status == status && error->message[0] != '\0');
    REQUIRE(status != AS_OUT_OF_MEMORY);
}

static void require_json(const as_text *text) {
    as_arena arena = {0};
    const as_json *root;
    as_status status = as_json_parse(&arena, text->data, text->bytes, &root, NULL);
    REQUIRE(status == AS_OK || status == AS_LIMIT_EXCEEDED);
    as_arena_release(&arena);
}

as_document *fuzz_open(const void *data, size_t bytes, uint32_t kinds) {
    as_document *document;
    as_error error = {0};
    as_status status = as_document_open(data, bytes, "input", kinds, &document, &error);
    if (status != AS_OK) {
        REQUIRE(!document);
        require_refusal(status, &error);
    }
    return document;
}

as_text fuzz_answer(const char *request, as_document *first, as_document *second) {
    as_text reply = {0};
    as_error error = {0};
    as_status status =
        as_report(request, strlen(request), (as_document *[]){first, second}, second ? 2 : 1, &reply, &error);
    if (status != AS_OK) {
        require_refusal(status, &error);
        as_report_error(&error, &reply);
    }
    require_json(&reply);
    if (status != AS_OK) {
        as_text_release(&reply);
    }
    return reply;
}

void fuzz_ask(const char *request, as_document *first, as_document *second) {
    as_text answer = fuzz_answer(request, first, second);
    as_text_release(&answer);
}
