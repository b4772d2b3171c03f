/* A value that depends only on a few conditions is followed as a table, with an entry for each of their
 * cases. */
#include "core/passes/masks.h"

#include <math.h>

#include "core/base/dtype.h"
#include "core/ir/host.h"
#include "core/ops/ops.h"

enum {
    MAX_DEPTH = 32,
    MAX_COUNT_DEPTH = 8
};

typedef struct table {
    bool exists;
    int32_t count;
    as_condition conditions[AS_MAX_CONDITIONS]; /* none is negated */
    double entries[1 << AS_MAX_CONDITIONS];     /* bit i of the index is whether condition i holds */
} table;

struct as_mask_reader {
    as_ir *ir;
    table **tables; /* by value */
    int32_t value_count;
};

as_mask_reader *as_mask_reader_create(as_ir *ir) {
    as_mask_reader *reader = as_ir_allocate(ir, 1, sizeof *reader);
    table **tables = as_ir_allocate(ir, ir->value_count, sizeof(table *));
    if (!reader || !tables) {
        return NULL;
    }
    *reader = (as_mask_reader){ir, tables, ir->value_count};
    return reader;
}

/* False unless the node only views its input. */
static bool apply_view(as_ir *ir, const as_ir_node *node, as_view *view) {
    if (node->op->view) {
        *view = node->op->view(ir, node, *view);
        return true;
    }
    return node->op == &as_reshape_op && as_try_reshape(ir, view, &node->outputs[0]->shape);
}

/* Counts: integers that are linear in their indices, and so are views of the counter. */

/* a + factor * b, in that shape. */
static as_view add_counts(as_ir *ir, as_view a, int64_t factor, as_view b, const as_shape *shape) {
    as_sizes *sizes = &ir->sizes;
    a = as_broadcast(ir, a, shape);
    b = as_broadcast(ir, b, shape);
    a.offset = as_add(sizes, a.offset, as_mul(sizes, b.offset, factor));
    for (int32_t d = 0; d < shape->rank; d++) {
        a.strides[d] =
            shape->dims[d] == 1 ? 0 : as_add(sizes, a.strides[d], as_mul(sizes, b.strides[d], factor));
    }
    return a;
}

static as_view negated_count(as_ir *ir, as_view count) {
    return add_counts(ir, (as_view){.buffer = &ir->counter}, -1, count, &count.shape);
}

static bool read_count(as_ir *ir, const as_value *value, int depth, as_view *out);

static bool read_computed_count(as_ir *ir, const as_value *value, int depth, as_view *out) {
    const as_ir_node *node = value->producer;
    as_elementwise op = as_operation_of(value);
    as_view other;
    if (depth == MAX_COUNT_DEPTH || node->input_count == 0 || !node->inputs[0] ||
        !read_count(ir, node->inputs[0], depth + 1, out)) {
        return false;
    }
    if (op == AS_EW_NEG) {
        *out = negated_count(ir, *out);
        return true;
    }
    if ((op == AS_EW_ADD || op == AS_EW_SUB) && read_count(ir, node->inputs[1], depth + 1, &other)) {
        *out = add_counts(ir, *out, op == AS_EW_ADD ? 1 : -1, other, &value->shape);
        return true;
    }
    return node->op == &as_cast_op || apply_view(ir, node, out);
}

/* A count in 32 bits must start near 0, or it might wrap. */
static bool read_count(as_ir *ir, const as_value *value, int depth, as_view *out) {
    const int64_t farthest_start = value->dtype == AS_I64 ? (int64_t)1 << 40 : 1 << 24;
    const as_iota *iota = as_made_by(value, &as_iota_op);
    *out = (as_view){.buffer = &ir->counter, .shape = value->shape};
    bool found = false;
    if (value->dtype != AS_I64 && value->dtype != AS_I32) {
        return false;
    }
    if (iota) {
        out->offset = iota->start;
        out->strides[0] = iota->step;
        found = true;
    } else if (value->known) {
        found = as_fixed_count(&value->shape) == 1 && as_has_data(ir, &value->view) &&
                as_host_size(ir, value->view.buffer, value->view.offset, &out->offset);
    } else if (value->producer) {
        found = read_computed_count(ir, value, depth, out);
    }
    return found && (as_is_fixed(out->offset) ? out->offset > -farthest_start && out->offset < farthest_start
                                              : value->dtype == AS_I64);
}

/* Tables */

static table constant_table(double number) {
    return (table){.exists = !isnan(number), .entries = {number}};
}

static table condition_table(as_condition condition) {
    bool negated = condition.negated;
    condition.negated = false;
    return (table){true, 1, {condition}, {negated, !negated}};
}

static bool is_same_condition(const as_condition *a, const as_condition *b) {
    return a->truth == b->truth && a->last_diagonal == b->last_diagonal && a->negated == b->negated;
}

static int32_t find_condition(const as_condition *list, int32_t count, const as_condition *wanted) {
    int32_t at = 0;
    while (at < count && !is_same_condition(&list[at], wanted)) {
        at++;
    }
    return at;
}

static bool has_diagonal(const as_condition *list, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        if (!list[i].truth) {
            return true;
        }
    }
    return false;
}

static table combine(const as_elementwise_attributes *operation, const table *a, const table *b) {
    table out = *a;
    int32_t places[AS_MAX_CONDITIONS];
    out.exists = a->exists && b->exists;
    for (int32_t i = 0; out.exists && i < b->count; i++) {
        places[i] = find_condition(out.conditions, out.count, &b->conditions[i]);
        if (places[i] == AS_MAX_CONDITIONS) {
            out.exists = false;
        } else if (places[i] == out.count) {
            out.conditions[out.count++] = b->conditions[i];
        }
    }
    for (int32_t index = 0; out.exists && index < 1 << out.count; index++) {
        int32_t in_b = 0;
        for (int32_t i = 0; i < b->count; i++) {
            in_b |= (index >> places[i] & 1) << i;
        }
        out.entries[index] = (float)as_elementwise_apply((as_elementwise)operation->operation,
                                                         a->entries[index % (1 << a->count)],
                                                         b->entries[in_b], operation->x, operation->y);
    }
    return out;
}

/* Where a < b. */
static table compare_counts(as_ir *ir, as_view a, as_view b, const as_shape *shape) {
    as_sizes *sizes = &ir->sizes;
    as_view excess = add_counts(ir, b, -1, a, shape);
    int32_t row = shape->rank - 2;
    bool rises = true;
    bool falls = true;
    bool is_diagonal = row >= 0 && (excess.strides[row] == 1 || excess.strides[row] == -1) &&
                       excess.strides[row + 1] == -excess.strides[row];
    for (int32_t d = 0; d < shape->rank; d++) {
        rises = rises && as_proves_at_most(sizes, 0, excess.strides[d]);
        falls = falls && as_proves_at_most(sizes, excess.strides[d], 0);
        is_diagonal = is_diagonal && (d >= row || excess.strides[d] == 0);
    }
    if (is_diagonal) {
        return condition_table(excess.strides[row] == 1
                                   ? (as_condition){NULL, as_sub(sizes, excess.offset, 1), false}
                                   : (as_condition){NULL, as_sub(sizes, 0, excess.offset), true});
    }
    return rises && as_proves_less(sizes, 0, excess.offset)      ? constant_table(1)
           : falls && as_proves_at_most(sizes, excess.offset, 0) ? constant_table(0)
                                                                 : (table){0};
}

/* One side may be the magnitude of a count, as in a window on both sides. */
static table read_comparison(as_ir *ir, const as_value *value) {
    as_view sides[2];
    int32_t magnitude = AS_NONE;
    for (int32_t i = 0; i < 2; i++) {
        const as_value *side = value->producer->inputs[i];
        if (as_operation_of(side) == AS_EW_ABS && magnitude == AS_NONE) {
            side = side->producer->inputs[0];
            magnitude = i;
        }
        if (!read_count(ir, side, 0, &sides[i])) {
            return (table){0};
        }
    }
    table plain = compare_counts(ir, sides[0], sides[1], &value->shape);
    if (magnitude == AS_NONE) {
        return plain;
    }
    sides[magnitude] = negated_count(ir, sides[magnitude]);
    table mirrored = compare_counts(ir, sides[0], sides[1], &value->shape);
    return combine(&(as_elementwise_attributes){.operation = magnitude == 0 ? AS_EW_MIN : AS_EW_MAX}, &plain,
                   &mirrored);
}

/* Whether the node's result is what broadcasting its input would give. */
static bool only_broadcasts(as_ir *ir, const as_ir_node *node) {
    const as_value *x = node->inputs[0];
    as_view probe = {.buffer = &ir->counter, .shape = x->shape};
    for (int32_t d = 0; d < x->rank; d++) {
        probe.strides[d] = x->dims[d] == 1 ? 0 : d + 1;
    }
    bool same = apply_view(ir, node, &probe) && probe.offset == 0 && probe.rank >= x->rank;
    for (int32_t d = 0; same && d < x->rank; d++) {
        int32_t e = d + probe.rank - x->rank;
        same = x->dims[d] == 1 || (probe.dims[e] == x->dims[d] && probe.strides[e] == d + 1);
    }
    return same;
}

static table read_table(as_mask_reader *reader, as_value *value, int depth);

static table read_node(as_mask_reader *reader, const as_value *value, int depth) {
    const as_ir_node *node = value->producer;
    as_elementwise op = as_operation_of(value);
    if (op == AS_EW_LESS) {
        table compared = read_comparison(reader->ir, value);
        if (compared.exists) {
            return compared;
        }
    }
    bool is_view = node->op->view || node->op == &as_reshape_op;
    if (!is_view && node->op != &as_cast_op && (op == AS_EW_COUNT || !as_elementwise_takes_floats(op))) {
        return (table){0};
    }
    table a = read_table(reader, node->inputs[0], depth + 1);
    if (a.exists && op != AS_EW_COUNT) {
        table b = node->input_count == 2 ? read_table(reader, node->inputs[1], depth + 1) : a;
        return combine(node->attributes, &a, &b);
    }
    a.exists = a.exists && (!is_view || a.count == 0 || only_broadcasts(reader->ir, node));
    return a;
}

/* Integers are followed only as 0 and 1, on which their arithmetic agrees with that of floats. */
static void fit_to_type(table *own, as_dtype dtype) {
    for (int32_t i = 0; own->exists && i < 1 << own->count; i++) {
        double entry = dtype == AS_BOOL ? own->entries[i] != 0 : own->entries[i];
        own->entries[i] = entry;
        own->exists = as_dtype_is_float(dtype) ? !isnan(entry) : entry == 0 || entry == 1;
    }
}

static table read_table(as_mask_reader *reader, as_value *value, int depth) {
    table **kept = value->id < reader->value_count ? &reader->tables[value->id] : NULL;
    if (kept && *kept) {
        return **kept;
    }
    double scalar;
    table own = as_value_is_scalar(value, &scalar)     ? constant_table(scalar)
                : value->producer && depth < MAX_DEPTH ? read_node(reader, value, depth)
                                                       : (table){0};
    fit_to_type(&own, value->dtype);
    if (value->dtype == AS_BOOL &&
        (!own.exists || (own.count > 1 && !has_diagonal(own.conditions, own.count)))) {
        own = condition_table((as_condition){.truth = value});
    }
    if (kept) {
        *kept = as_ir_allocate(reader->ir, 1, sizeof own);
    }
    if (kept && *kept) {
        **kept = own;
    }
    return as_failed(reader->ir) ? (table){0} : own;
}

bool as_read_mask(as_mask_reader *reader, as_value *value, double inside, as_mask *out) {
    table own = read_table(reader, value, 0);
    int32_t cases = 1 << own.count;
    int32_t visible = 0;
    while (visible < cases && own.entries[visible] != inside) {
        visible++;
    }
    if (!own.exists || visible == cases) {
        return false;
    }
    *out = (as_mask){.count = own.count, .outside = own.entries[cases - 1 - visible]};
    for (int32_t i = 0; i < own.count; i++) {
        out->conditions[i] = own.conditions[i];
        out->conditions[i].negated = !(visible >> i & 1);
    }
    for (int32_t i = 0; i < cases; i++) {
        if (i != visible && own.entries[i] != out->outside) {
            return false;
        }
    }
    out->count = out->outside == inside ? 0 : out->count;
    return true;
}

bool as_mask_includes(const as_mask *whole, const as_mask *part) {
    for (int32_t i = 0; i < part->count; i++) {
        if (find_condition(whole->conditions, whole->count, &part->conditions[i]) == whole->count) {
            return false;
        }
    }
    return true;
}

bool as_mask_has_diagonal(const as_mask *mask) {
    return has_diagonal(mask->conditions, mask->count);
}
