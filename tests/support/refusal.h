/* Which calls of a series are to fail. */
#ifndef AS_TESTS_REFUSAL_H
#define AS_TESTS_REFUSAL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define FOR_EVER (INT64_MAX / 2)

/* Once `after` calls have passed, `times` calls fail. Zeroed, it refuses none. Threads may share it. */
typedef struct refusal {
    _Atomic int64_t after, times;
    _Atomic int64_t refused; /* so far */
} refusal;

/* Counts a call, and says whether it is to fail. */
static inline bool refuses(refusal *rule) {
    if (rule->refused >= rule->times || rule->after-- > 0) {
        return false;
    }
    rule->refused++;
    return true;
}

/* Starts the definition of what the linker's --wrap=name calls instead. The original is __real_name. */
#define WRAP(result, name, parameters)                                                                       \
    result __real_##name parameters;                                                                         \
    result __wrap_##name parameters;                                                                         \
    result __wrap_##name parameters

#endif
