/* JSON that is read must be written so that it reads back, and is then written the same. */
#include <string.h>

#include "tests/fuzz/questions.h"

static as_text rewrite(const void *data, size_t bytes) {
    as_document *document = fuzz_open(data, bytes, AS_DOCUMENT_JSON);
    as_text text = document ? fuzz_answer("{\"query\": \"value\"}", document, NULL) : (as_text){0};
    REQUIRE(!document || text.data);
    as_document_close(document);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    as_text once = rewrite(data, bytes);
    if (once.data) {
        as_text twice = rewrite(once.data, once.bytes);
        REQUIRE(twice.data && strcmp(once.data, twice.data) == 0);
        as_text_release(&twice);
    }
    as_text_release(&once);
    return 0;
}
