#include "core/sizes/table.h"

#include <math.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/base/integer.h"

static const as_interval anything = {INT64_MIN, INT64_MAX};

bool as_sizes_step(as_sizes *sizes) {
    if (++sizes->work > AS_MAX_SIZE_WORK) {
        as_error_keep_first(sizes->fault, AS_LIMIT_EXCEEDED,
                            "a model may take at most %d steps of arithmetic on sizes", AS_MAX_SIZE_WORK);
    }
    return !as_sizes_failed(sizes);
}

static void fail_memory(const as_sizes *sizes) {
    as_error_keep_first(sizes->fault, AS_OUT_OF_MEMORY, "out of host memory");
}

const as_term *as_sizes_keep_terms(as_sizes *sizes, const as_polynomial *p) {
    as_term *terms = AS_NEW(sizes->arena, as_term, (size_t)p->count);
    if (!terms) {
        fail_memory(sizes);
        return NULL;
    }
    return memcpy(terms, p->terms, (size_t)p->count * sizeof *terms);
}

void as_polynomial_of(const as_sizes *sizes, as_size size, as_polynomial *out) {
    if (as_is_fixed(size)) {
        as_polynomial_set_constant(out, size);
        return;
    }
    const as_size_entry *entry = as_entry_of(sizes, size);
    if (entry->is_atom) {
        out->count = 1;
        out->terms[0] = (as_term){.coefficient = 1, .atoms = {(int32_t)(size - AS_FIRST_ENTRY)}};
        return;
    }
    out->count = entry->term_count;
    memcpy(out->terms, entry->terms, (size_t)entry->term_count * sizeof *entry->terms);
}

/* Here a bound that has saturated is no bound, so a sum with one has none on that side either. */
static as_interval add_bounds(as_interval a, as_interval b) {
    as_interval sum;
    if (a.low == INT64_MIN || b.low == INT64_MIN || !as_checked_add(a.low, b.low, &sum.low)) {
        sum.low = INT64_MIN;
    }
    if (a.high == INT64_MAX || b.high == INT64_MAX || !as_checked_add(a.high, b.high, &sum.high)) {
        sum.high = INT64_MAX;
    }
    return sum;
}

static bool is_unbounded(int64_t end) {
    return end == INT64_MIN || end == INT64_MAX;
}

static as_interval multiply_bounds(as_interval a, as_interval b) {
    as_interval product = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t x = corner & 1 ? a.high : a.low;
        int64_t y = corner & 2 ? b.high : b.low;
        int64_t value = 0;
        if (x != 0 && y != 0 && (is_unbounded(x) || is_unbounded(y) || !as_checked_mul(x, y, &value))) {
            value = (x < 0) != (y < 0) ? INT64_MIN : INT64_MAX;
        }
        product = (as_interval){as_min(product.low, value), as_max(product.high, value)};
    }
    return product;
}

static as_interval terms_bounds(const as_sizes *sizes, const as_term *terms, int32_t count) {
    as_interval sum = {0, 0};
    for (int32_t t = 0; t < count; t++) {
        as_interval product = {terms[t].coefficient, terms[t].coefficient};
        for (int i = 0; i < AS_MAX_DEGREE && terms[t].atoms[i] != 0; i++) {
            product = multiply_bounds(product, sizes->entries[terms[t].atoms[i]].bounds);
        }
        sum = add_bounds(sum, product);
    }
    return sum;
}

as_interval as_polynomial_bounds(const as_sizes *sizes, const as_polynomial *p) {
    return terms_bounds(sizes, p->terms, p->count);
}

as_interval as_bounds(const as_sizes *sizes, as_size size) {
    if (as_is_fixed(size)) {
        return (as_interval){size, size};
    }
    const as_size_entry *entry = as_entry_of(sizes, size);
    return entry->is_atom ? entry->bounds : terms_bounds(sizes, entry->terms, entry->term_count);
}

static as_interval atom_bounds(as_expr_op op, as_interval a, as_interval b) {
    bool bounded =
        !is_unbounded(a.low) && !is_unbounded(a.high) && !is_unbounded(b.low) && !is_unbounded(b.high);
    switch (op) {
    case AS_EXPR_ADD:
        return add_bounds(a, b);
    case AS_EXPR_MUL:
        return multiply_bounds(a, b);
    case AS_EXPR_MIN:
    case AS_EXPR_MAX:
        return as_expr_bound(op, a, b);
    case AS_EXPR_EQUAL:
    case AS_EXPR_LESS:
        return (as_interval){0, 1};
    case AS_EXPR_DIV:
        if (!bounded && a.low >= 0 && b.low >= 0) {
            return (as_interval){0, a.high};
        }
        return bounded ? as_expr_bound(op, a, b) : anything;
    default:
        return bounded ? as_expr_bound(op, a, b) : anything;
    }
}

double as_typical(const as_sizes *sizes, as_size size) {
    return as_is_fixed(size) ? (double)size : as_entry_of(sizes, size)->typical;
}

static int64_t nearest_integer(double value) {
    return fabs(value) < 0x1p63 ? (int64_t)value : value < 0 ? -INT64_MAX : INT64_MAX;
}

static double atom_typical(const as_sizes *sizes, as_expr_op op, as_size a, as_size b) {
    double x = as_typical(sizes, a);
    double y = as_typical(sizes, b);
    int64_t value;
    if (op == AS_EXPR_ADD || op == AS_EXPR_MUL) {
        return op == AS_EXPR_ADD ? x + y : x * y;
    }
    if (op == AS_EXPR_DIV) {
        return y == 0 ? 0 : floor(x / y);
    }
    return as_expr_compute(op, nearest_integer(x), nearest_integer(y), &value) ? (double)value : 0;
}

static double terms_typical(const as_sizes *sizes, const as_term *terms, int32_t count) {
    double sum = 0;
    for (int32_t t = 0; t < count; t++) {
        double product = (double)terms[t].coefficient;
        for (int i = 0; i < AS_MAX_DEGREE && terms[t].atoms[i] != 0; i++) {
            product *= sizes->entries[terms[t].atoms[i]].typical;
        }
        sum += product;
    }
    return sum;
}

static int32_t terms_stage(const as_sizes *sizes, const as_term *terms, int32_t count) {
    int32_t stage = 0;
    for (int32_t t = 0; t < count; t++) {
        for (int i = 0; i < AS_MAX_DEGREE && terms[t].atoms[i] != 0; i++) {
            stage = (int32_t)as_max(stage, sizes->entries[terms[t].atoms[i]].stage);
        }
    }
    return stage;
}

static bool is_same(const as_size_entry *a, const as_size_entry *b) {
    if (a->is_atom || b->is_atom) {
        return a->is_atom == b->is_atom && a->op == b->op && a->a == b->a && a->b == b->b;
    }
    return a->term_count == b->term_count &&
           memcmp(a->terms, b->terms, (size_t)a->term_count * sizeof *a->terms) == 0;
}

/* 0 if it is absent. Each comparison counts as work, so a file gains nothing by making hashes collide. */
static int32_t find(as_sizes *sizes, uint64_t hash, const as_size_entry *wanted) {
    int32_t index = (int32_t)as_max(as_map_get(&sizes->by_hash, hash), 0);
    while (index != 0 && as_sizes_step(sizes) && !is_same(&sizes->entries[index], wanted)) {
        index = sizes->entries[index].same_hash;
    }
    return index;
}

static as_size add(as_sizes *sizes, uint64_t hash, const as_size_entry *entry) {
    if (sizes->entry_count > AS_MAX_SIZE_ENTRIES) {
        as_error_keep_first(sizes->fault, AS_LIMIT_EXCEEDED, "a model may have at most %d size expressions",
                            AS_MAX_SIZE_ENTRIES);
    }
    if (as_sizes_failed(sizes)) {
        return 1;
    }
    /* Entry 0 stays blank, since 0 ends a term's list of atoms. */
    as_size_entry *added = NULL;
    do {
        added = AS_APPEND(sizes->arena, sizes->entries, sizes->entry_count);
    } while (added && sizes->entry_count == 1);
    if (!added || !as_map_reserve(sizes->arena, &sizes->by_hash, 1)) {
        fail_memory(sizes);
        return 1;
    }
    *added = *entry;
    int32_t index = sizes->entry_count - 1;
    int32_t first = as_map_get(&sizes->by_hash, hash);
    if (first == AS_NONE) {
        as_map_put(&sizes->by_hash, hash, index);
    } else {
        added->same_hash = sizes->entries[first].same_hash;
        sizes->entries[first].same_hash = index;
    }
    return AS_FIRST_ENTRY + index;
}

as_size as_size_of_polynomial(as_sizes *sizes, const as_polynomial *p) {
    int64_t constant = as_polynomial_constant_term(p);
    if (as_polynomial_is_constant(p) && constant > -AS_FIRST_ENTRY && constant < AS_FIRST_ENTRY) {
        return constant;
    }
    if (p->count == 1 && p->terms[0].coefficient == 1 && as_term_is_linear(&p->terms[0])) {
        return AS_FIRST_ENTRY + p->terms[0].atoms[0];
    }
    as_size_entry entry = {.terms = p->terms, .term_count = p->count};
    uint64_t hash = as_hash_bytes(0, p->terms, (size_t)p->count * sizeof *p->terms);
    int32_t found = find(sizes, hash, &entry);
    if (found != 0 || as_sizes_failed(sizes)) {
        return as_sizes_failed(sizes) ? 1 : AS_FIRST_ENTRY + found;
    }
    entry.terms = as_sizes_keep_terms(sizes, p);
    entry.typical = terms_typical(sizes, p->terms, p->count);
    entry.stage = terms_stage(sizes, p->terms, p->count);
    return add(sizes, hash, &entry);
}

static as_size intern_atom(as_sizes *sizes, const as_size_entry *entry) {
    uint64_t hash = as_hash_word(as_hash_word(entry->op, (uint64_t)entry->a), (uint64_t)entry->b);
    int32_t found = find(sizes, hash, entry);
    return found != 0 && !as_sizes_failed(sizes) ? AS_FIRST_ENTRY + found : add(sizes, hash, entry);
}

as_size as_size_of_atom(as_sizes *sizes, as_expr_op op, as_size a, as_size b) {
    as_size_entry entry = {
        .is_atom = true,
        .op = op,
        .a = a,
        .b = b,
        .bounds = atom_bounds(op, as_bounds(sizes, a), as_bounds(sizes, b)),
        .typical = atom_typical(sizes, op, a, b),
        .stage = (int32_t)as_max(as_stage_of(sizes, a), as_stage_of(sizes, b)),
    };
    return intern_atom(sizes, &entry);
}

as_size as_constant(as_sizes *sizes, int64_t value) {
    if (value > -AS_FIRST_ENTRY && value < AS_FIRST_ENTRY) {
        return value;
    }
    as_polynomial p;
    as_polynomial_set_constant(&p, as_max(value, -INT64_MAX));
    return as_size_of_polynomial(sizes, &p);
}

bool as_is_constant(const as_sizes *sizes, as_size size, int64_t *value) {
    if (!as_is_fixed(size)) {
        const as_size_entry *entry = as_entry_of(sizes, size);
        if (entry->is_atom || entry->terms[0].atoms[0] != 0) {
            return false;
        }
        size = entry->terms[0].coefficient;
    }
    if (value) {
        *value = size;
    }
    return true;
}

as_size as_axis(as_sizes *sizes, int32_t number, const char *name, as_interval bounds) {
    /* The usual strides and patch sizes all divide it, and no two axes get the same. */
    const double round_length = 1024 * 3 * 5 * 7;
    as_size_entry entry = {
        .is_atom = true,
        .op = AS_EXPR_AXIS,
        .a = number,
        .name = name,
        .bounds = bounds,
        .typical = round_length * (number + 1),
    };
    return intern_atom(sizes, &entry);
}

as_size as_axis_anew(as_sizes *sizes, as_size axis) {
    const as_size_entry *old = as_entry_of(sizes, axis);
    as_size_entry entry = {
        .is_atom = true,
        .op = AS_EXPR_AXIS,
        .a = old->a,
        .b = old->b + 1,
        .name = old->name,
        .bounds = {0, AS_MAX_AXIS_LENGTH},
        .typical = old->typical,
    };
    return intern_atom(sizes, &entry);
}
