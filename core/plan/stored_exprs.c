#include "core/plan/stored_exprs.h"

#include "core/base/error.h"
#include "core/base/integer.h"

/* Remembers the constants and products that it has added, as tensors have few distinct shapes. */
typedef struct counter {
    as_exprs *exprs;
    as_arena scratch;
    as_map constants, products;
} counter;

as_status as_stored_exprs_append(as_exprs *exprs, as_expr_node node, as_error *error) {
    as_expr_node *added = AS_APPEND(exprs->arena, exprs->nodes, exprs->count);
    if (!added) {
        return as_fail_memory(error);
    }
    *added = node;
    return AS_OK;
}

/* `node` is a constant or a product. */
static as_status find_or_append(counter *c, as_expr_node node, as_expr *out, as_error *error) {
    bool is_constant = node.op == AS_EXPR_CONSTANT;
    as_map *known = is_constant ? &c->constants : &c->products;
    uint64_t key = is_constant ? (uint64_t)node.value : as_pair_key(node.a, node.b);
    *out = as_map_get(known, key);
    if (*out != AS_NONE) {
        return AS_OK;
    }
    if (!as_map_reserve(&c->scratch, known, 1)) {
        return as_fail_memory(error);
    }
    *out = c->exprs->count;
    as_map_put(known, key, *out);
    return as_stored_exprs_append(c->exprs, node, error);
}

static as_status add_constant(counter *c, int64_t value, as_expr *out, as_error *error) {
    return find_or_append(
        c, (as_expr_node){.op = AS_EXPR_CONSTANT, .a = AS_NONE, .b = AS_NONE, .value = value}, out, error);
}

/* The fixed dimensions are multiplied here, so that a tensor of fixed shape has a constant count. */
static as_status count_elements(counter *c, as_tensor *tensor, as_error *error) {
    int64_t fixed = 1;
    for (int32_t d = 0; d < tensor->rank; d++) {
        int64_t length;
        if (as_expr_is_constant(c->exprs, tensor->dims[d], &length) &&
            !as_checked_mul(fixed, length, &fixed)) {
            fixed = INT64_MAX;
        }
    }
    AS_TRY(add_constant(c, fixed, &tensor->elements, error));
    for (int32_t d = 0; d < tensor->rank && fixed != 0; d++) {
        if (!as_expr_is_constant(c->exprs, tensor->dims[d], NULL)) {
            as_expr_node product = {.op = AS_EXPR_MUL, .a = tensor->dims[d], .b = tensor->elements};
            AS_TRY(find_or_append(c, product, &tensor->elements, error));
        }
    }
    return AS_OK;
}

as_status as_stored_exprs_count_elements(as_network *network, as_error *error) {
    counter c = {.exprs = &network->exprs};
    int32_t listed_count = network->exprs.count;
    as_status status = AS_OK;
    for (int32_t i = 0; i < network->tensor_count && status == AS_OK; i++) {
        status = count_elements(&c, &network->tensors[i], error);
    }
    network->unlisted_expr_count = network->exprs.count - listed_count;
    as_arena_release(&c.scratch);
    return status;
}
