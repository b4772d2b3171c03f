/* A network's rules on sizes, in words. */
#ifndef AS_REPORT_RULE_WORDS_H
#define AS_REPORT_RULE_WORDS_H

#include "core/json/writer.h"
#include "core/network/network.h"

/*
 * A list of {text, node, reason}. What the rules of one axis come to is said first, with no node or reason.
 * Each other rule follows as a formula.
 */
as_status as_put_rules(as_json_writer *out, const char *key, const as_network *network, as_error *error);

#endif
