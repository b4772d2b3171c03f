#include "core/passes/pipeline.h"

#include <string.h>

#include "core/ir/print.h"
#include "core/ir/verify.h"
#include "core/passes/emit.h"
#include "core/passes/passes.h"

/* No query of the WebAssembly module verifies or prints the IR, so it is linked without that code. */
#ifdef __wasm__
static const bool inspects_ir = false;
#else
static const bool inspects_ir = true;
#endif

static const struct {
    const char *name;
    void (*run)(as_ir *ir);
} passes[] = {
    {"import", NULL},
#define AS_PASS(name) {#name, as_pass_##name},
#include "core/passes/passes.def"
#undef AS_PASS
};

const char *as_pass_name_at(int32_t index) {
    return (size_t)index < AS_COUNT(passes) ? passes[index].name : NULL;
}

static as_status run_pass(as_ir *ir, size_t index, const as_pass_options *options, as_error *error) {
    ir->origin = NULL;
    if (passes[index].run) {
        passes[index].run(ir);
    }
    if (!inspects_ir) {
        return as_ir_report(ir, error);
    }
    if (options->verifies && !as_failed(ir)) {
        as_ir_verify(ir);
        if (as_ir_report(ir, error) == AS_WRONG_RESULT && error) {
            return as_fail(error, AS_WRONG_RESULT, error->path, "after %s, %s", passes[index].name,
                           error->message);
        }
    }
    if (!as_failed(ir) && options->print_after && strcmp(options->print_after, passes[index].name) == 0) {
        as_ir_print(ir, options->printed);
    }
    return as_ir_report(ir, error);
}

static as_status fill_network(as_ir *ir, const as_pass_options *options, as_constant_pool *pool,
                              as_network *network, as_error *error) {
    for (size_t i = 0; i < AS_COUNT(passes); i++) {
        AS_TRY(run_pass(ir, i, options, error));
    }
    if (options->stores_f32) {
        network->precision = ir->precision = AS_PRECISION_F32;
        ir->activation_dtype = AS_F32;
    }
    as_status status = as_emit(ir, pool, network, error);
    AS_TRY(as_ir_report(ir, error));
    return status == AS_OK ? as_network_finish(network, error) : status;
}

as_status as_run_passes(as_ir *ir, const char *name, const as_pass_options *options, as_constant_pool *pool,
                        as_network **out, as_error *error) {
    AS_TRY(as_network_new(name, ir->precision, out, error));
    int32_t pooled_before = pool->count;
    as_status status = fill_network(ir, options, pool, *out, error);
    if (status != AS_OK) {
        as_constant_pool_forget(pool, pooled_before);
        as_network_free(*out);
        *out = NULL;
    }
    return status;
}
