#include "native/cli/refusals.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/network/variants.h"
#include "core/plan/refused.h"
#include "core/trace/trace.h"
#include "native/cli/subject.h"

enum {
    ROWS_IN_NOTE = 10
};

static void print_rows(const cli_refusals *refusals, int32_t all_rows, const as_error *first) {
    fprintf(stderr, "note: the model refuses %d of the trace's %d rows: row", refusals->row_count, all_rows);
    for (int32_t i = 0; i < as_min(refusals->row_count, ROWS_IN_NOTE); i++) {
        fprintf(stderr, "%s %" PRId64, i ? "," : "", refusals->rows[i]);
    }
    if (refusals->row_count > ROWS_IN_NOTE) {
        fprintf(stderr, " and %d more", refusals->row_count - ROWS_IN_NOTE);
    }
    fprintf(stderr, ". In row %" PRId64 ", %s\n", refusals->rows[0], first->message);
}

static as_status note_rows(cli *context, cli_refusals *out, as_error *error) {
    int64_t *values = AS_NEW(&context->arena, int64_t, (size_t)as_variants_expr_count(context->network));
    as_error first;
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t row = 0; row < context->trace->row_count; row++) {
        int64_t axes[AS_MAX_AXES];
        cli_trace_row(context, row, axes);
        const as_network *variant;
        if (as_variants_evaluate_given(context->network, axes, values, &variant,
                                       out->row_count ? NULL : &first) == AS_OK) {
            continue;
        }
        if (out->row_count < CLI_LISTED_ROWS) {
            out->rows[out->row_count] = row + 1;
        }
        out->row_count++;
    }
    if (out->row_count > 0) {
        print_rows(out, context->trace->row_count, &first);
    }
    return AS_OK;
}

as_status cli_note_refusals(cli *context, cli_refusals *out, as_error *error) {
    as_refused_sizes refused;
    AS_TRY(as_plan_refused_sizes(context->plan, &refused, error));
    *out = (cli_refusals){.share = refused.share};
    if (refused.text[0]) {
        fprintf(stderr, "note: %s\n", refused.text);
    }
    return context->trace ? note_rows(context, out, error) : AS_OK;
}

void cli_put_refusals(as_json_writer *out, const cli_refusals *refusals) {
    as_json_put_rounded(out, "refused_share", refusals->share, 6);
    as_json_put_integer(out, "refused_row_count", refusals->row_count);
    as_json_put_integers(out, "refused_rows", refusals->rows,
                         (int32_t)as_min(refusals->row_count, CLI_LISTED_ROWS));
}
