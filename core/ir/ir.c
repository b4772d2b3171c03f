#include "core/ir/ir.h"

#include "core/base/dtype.h"
#include "core/sizes/rules.h"

void as_ir_start(as_ir *ir, as_precision precision) {
    static const float zero = 0;
    *ir = (as_ir){
        .precision = precision,
        .activation_dtype = as_precision_dtype(precision),
        .element_budget = AS_BUDGET_BASE,
        .sizes = {.arena = &ir->arena, .fault = &ir->fault},
        .value_count = 1,
        .buffer_count = 2,
        .placeholder = {.name = "", .known = true, .view.buffer = &ir->placeholder_buffer},
        .placeholder_buffer = {.name = "", .elements = 1, .literal = {.count = 1, .data = &zero}},
        .counter = {.id = 1, .storage = AS_STORAGE_COUNTER, .name = "", .dtype = AS_I64},
    };
}

as_dtype as_port_dtype(const as_ir *ir, as_dtype in_model) {
    bool is_kept = !as_dtype_is_float(in_model) || (ir->keeps_float_types && in_model != AS_F64);
    return is_kept ? in_model : ir->activation_dtype;
}

void as_out_of_memory(as_ir *ir) {
    as_refuse(ir, AS_OUT_OF_MEMORY, "out of host memory");
}

as_status as_ir_report(const as_ir *ir, as_error *error) {
    const as_origin *origin = ir->origin;
    if (!as_failed(ir)) {
        return AS_OK;
    }
    if (!origin || ir->fault.status == AS_OUT_OF_MEMORY) {
        return as_fail(error, ir->fault.status, "", "%s", ir->fault.message);
    }
    return as_fail(error, ir->fault.status, origin->name, "%s \"%s\": %s", origin->op, origin->name,
                   ir->fault.message);
}

void *as_ir_allocate(as_ir *ir, int64_t count, size_t item_bytes) {
    if (as_failed(ir)) {
        return NULL;
    }
    void *memory =
        (uint64_t)count <= SIZE_MAX ? as_arena_allocate(&ir->arena, (size_t)count, item_bytes) : NULL;
    if (!memory) {
        as_out_of_memory(ir);
    }
    return memory;
}

bool as_ir_grow(as_ir *ir, void *items_address, int32_t count, size_t item_bytes) {
    if (!as_failed(ir) && !as_arena_grow(&ir->arena, items_address, (size_t)count, item_bytes)) {
        as_out_of_memory(ir);
    }
    return !as_failed(ir);
}

bool as_spend(as_ir *ir, int64_t elements) {
    if (elements > ir->element_budget) {
        as_refuse(
            ir, AS_LIMIT_EXCEEDED,
            "the constants that a model computes may have at most %d times the elements of those that it "
            "holds, and %d more",
            AS_BUDGET_FACTOR, AS_BUDGET_BASE);
        return false;
    }
    ir->element_budget -= elements;
    return true;
}

bool as_fits_rank(as_ir *ir, int64_t rank) {
    if (rank > AS_MAX_RANK) {
        as_unsupported(ir, "it needs more than %d dimensions", AS_MAX_RANK);
    }
    return rank <= AS_MAX_RANK;
}

static void require(as_ir *ir, bool equal, as_size left, as_size right, const char *text) {
    if (!ir->verifying) {
        const char *owner = ir->origin ? ir->origin->name : "the model";
        as_sizes_require(&ir->sizes, (as_size_rule){owner, text, equal, left, right});
    }
}

void as_require_equal(as_ir *ir, as_size wanted, as_size found, const char *text) {
    require(ir, true, wanted, found, text);
}

void as_require_at_least(as_ir *ir, as_size found, as_size least, const char *text) {
    require(ir, false, least, found, text);
}

bool as_decide_freely(as_ir *ir) {
    as_decisions *decisions = &ir->decisions;
    return decisions->count < AS_MAX_DECISIONS && decisions->contrary >> decisions->count++ & 1;
}

bool as_decide(as_ir *ir, as_size condition, const char *text) {
    condition = as_settled(&ir->sizes, condition);
    if (as_is_fixed(condition)) {
        return condition != 0;
    }
    bool holds = (as_typical(&ir->sizes, condition) != 0) != as_decide_freely(ir);
    as_require_equal(ir, holds, condition, text);
    return holds;
}
