/* How the CPU's kernel of attention cuts its work: a tile is some queries of one head, which meet keys by
 * blocks. */
#ifndef AS_FAMILIES_ATTENTION_H
#define AS_FAMILIES_ATTENTION_H

#include "core/ops/attention.h"

enum {
    AS_CPU_ATTENTION_QUERIES = 96,
    AS_CPU_ATTENTION_KEYS = 192,
    AS_CPU_ATTENTION_COLUMNS = 16 /* rows of values and results are padded to a multiple of this */
};

#endif
