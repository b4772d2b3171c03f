/* Update plans: bare, or with their records and inputs. */
#include "tests/fuzz/questions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    as_document *plan = fuzz_open(data, bytes, AS_DOCUMENT_UPDATE_PLAN);
    if (plan) {
        fuzz_ask("{\"query\": \"check\"}", plan, NULL);
        fuzz_ask("{\"query\": \"updates\"}", plan, NULL);
        fuzz_ask("{\"query\": \"updates\", \"inputs\": [1, [2.5], {\"tensor\": 0}]}", plan, NULL);
    }
    as_document_close(plan);
    return 0;
}
