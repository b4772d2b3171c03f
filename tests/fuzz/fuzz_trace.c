/* Traces in each of their forms, and the advice on them. */
#include "tests/fuzz/questions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    /* As the tools open a file of which they do not know the kind. */
    as_document_close(fuzz_open(data, bytes, AS_DOCUMENT_TRACE | AS_DOCUMENT_PLAN));

    as_document *trace = fuzz_open(data, bytes, AS_DOCUMENT_TRACE);
    if (trace) {
        fuzz_ask("{\"query\": \"summary\"}", trace, NULL);
        fuzz_ask("{\"query\": \"draw\", \"count\": 3}", trace, NULL);
        fuzz_ask("{\"query\": \"advise\", \"buckets\": 3}", trace, NULL);
        fuzz_ask("{\"query\": \"histogram\", \"axis\": \"height*width\", \"max_bins\": 2}", trace, NULL);
        fuzz_ask("{\"query\": \"score\", \"axis\": \"width\", \"bounds\": [16, 300]}", trace, NULL);
    }
    as_document_close(trace);
    return 0;
}
