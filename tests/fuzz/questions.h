/* What the targets for JSON, plans, update plans and traces share. */
#ifndef AS_TESTS_FUZZ_QUESTIONS_H
#define AS_TESTS_FUZZ_QUESTIONS_H

#include "core/report/report.h"
#include "tests/fuzz/fuzz.h"

/* NULL if the bytes are refused, which must come with a message. */
as_document *fuzz_open(const void *data, size_t bytes, uint32_t kinds);

/*
 * Asks about one or two documents. Whether it is an answer or a refusal, the reply must be JSON.
 * Gives the answer, which is empty after a refusal.
 */
as_text fuzz_answer(const char *request, as_document *first, as_document *second);
void fuzz_ask(const char *request, as_document *first, as_document *second);

#endif
