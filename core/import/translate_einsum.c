/* Einsum, as diagonals, sums and matrix products. The operands are taken from left to right. */
#include <string.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"
#include "core/ops/reduce.h"

/* A label is a letter's place in `letters`, or after those a dimension of the ellipsis, aligned at its end.
 */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum {
    LETTER_COUNT = sizeof letters - 1,
    LABEL_COUNT = LETTER_COUNT + AS_MAX_RANK,
    MAX_BATCH_RANK = AS_MAX_RANK - 3 /* a product of integers adds three dimensions */
};

typedef uint64_t label_set;

/* A value, and the label of each of its dimensions. */
typedef struct term {
    as_value *value;
    int32_t rank, labels[AS_MAX_RANK];
    label_set later; /* of an operand: those of the operands after it, and of the output */
} term;

static label_set only(int32_t label) {
    return (label_set)1 << label;
}

static label_set labels_of(const term *x) {
    label_set set = 0;
    for (int32_t d = 0; d < x->rank; d++) {
        set |= only(x->labels[d]);
    }
    return set;
}

/* The first dimension with this label, or AS_NONE. */
static int32_t find_label(const term *x, int32_t label) {
    for (int32_t d = 0; d < x->rank; d++) {
        if (x->labels[d] == label) {
            return d;
        }
    }
    return AS_NONE;
}

static void append_label(as_ir *ir, term *x, int32_t label) {
    if (as_fits_rank(ir, x->rank + 1)) {
        x->labels[x->rank++] = label;
    }
}

/* Appends the labels of `from` that are in the set, in their order. */
static void append_labels(as_ir *ir, term *x, const term *from, label_set set) {
    for (int32_t d = 0; d < from->rank; d++) {
        if (set & only(from->labels[d])) {
            append_label(ir, x, from->labels[d]);
        }
    }
}

static size_t count_letters(const char *text, size_t bytes) {
    size_t count = 0;
    for (size_t i = 0; i < bytes; i++) {
        count += strchr(letters, text[i]) != NULL;
    }
    return count;
}

static term read_term(as_ir *ir, const char *text, size_t bytes, int64_t ellipsis_rank) {
    term read = {0};
    bool had_ellipsis = false;
    for (size_t i = 0; i < bytes && !as_failed(ir); i++) {
        const char *letter = strchr(letters, text[i]);
        if (letter) {
            append_label(ir, &read, (int32_t)(letter - letters));
        } else if (!had_ellipsis && strncmp(text + i, "...", 3) == 0) {
            for (int64_t left = ellipsis_rank; left > 0; left--) {
                append_label(ir, &read, (int32_t)(LABEL_COUNT - left));
            }
            had_ellipsis = true;
            i += 2;
        } else if (text[i] != ' ') {
            as_invalid(ir, "a term of its equation may hold only letters and one ellipsis");
        }
    }
    return read;
}

/* Gives the text after the operands' terms, which is empty or starts with the arrow. */
static const char *read_operands(const as_translation *t, const char *text, term *operands) {
    for (int32_t i = 0; i < t->node->input_count && !as_failed(t->ir); i++) {
        as_value *value = t->inputs[i];
        size_t bytes = strcspn(text, ",-");
        operands[i] = read_term(t->ir, text, bytes, value->rank - (int64_t)count_letters(text, bytes));
        operands[i].value = value;
        if ((text[bytes] == ',') != (i + 1 < t->node->input_count)) {
            as_invalid(t->ir, "its equation must have a term for each input (%d)", t->node->input_count);
        } else if (operands[i].rank != value->rank) {
            as_invalid(t->ir, "input %d has %d dimensions, and its term %d", i, value->rank,
                       operands[i].rank);
        }
        text += bytes + (text[bytes] == ',');
    }
    return text;
}

/* Without an arrow, the output is the ellipsis and then the letters that occur once, sorted. */
static term read_output(const as_translation *t, const char *text, const term *operands) {
    label_set seen = 0;
    label_set repeated = 0;
    for (int32_t i = 0; i < t->node->input_count; i++) {
        for (int32_t d = 0; d < operands[i].rank; d++) {
            repeated |= seen & only(operands[i].labels[d]);
            seen |= only(operands[i].labels[d]);
        }
    }
    if (*text && text[1] != '>') {
        as_invalid(t->ir, "its equation has a \"-\" that is not part of \"->\"");
        return (term){0};
    }
    const char *named = *text ? text + 2 : "...";
    term out = read_term(t->ir, named, strlen(named), __builtin_popcountll(seen >> LETTER_COUNT));
    for (int32_t label = 0; !*text && label < LETTER_COUNT; label++) {
        if (seen & ~repeated & only(label)) {
            append_label(t->ir, &out, label);
        }
    }
    if (labels_of(&out) & ~seen || __builtin_popcountll(labels_of(&out)) != out.rank) {
        as_invalid(t->ir, "each letter of its output must be there once, and be in an input");
    }
    return out;
}

static term without_axes(as_ir *ir, const term *x, unsigned axis_bits) {
    term rest = {.value = as_drop_axes(ir, x->value, axis_bits)};
    for (int32_t d = 0; d < x->rank; d++) {
        if (!(axis_bits >> d & 1)) {
            append_label(ir, &rest, x->labels[d]);
        }
    }
    return rest;
}

/* With one more row's worth of elements, an n by n matrix is n by n + 1, and its diagonal a column. */
static term diagonal(as_ir *ir, const term *x, int32_t first, int32_t second) {
    int32_t last = x->rank - 1;
    as_size n = x->value->dims[first];
    as_require_equal(ir, n, x->value->dims[second], "a diagonal's two lengths must match");
    as_order order = as_order_move(as_order_move(as_plain_order(), first, last), second, last);
    term moved = {as_ir_transpose(ir, x->value, order), .rank = x->rank};
    as_shape shape = {.rank = last};
    for (int32_t d = 0; d <= last; d++) {
        moved.labels[d] = x->labels[order.axes[d]];
        shape.dims[d] = x->value->dims[order.axes[d]];
    }
    shape.dims[last - 1] = as_mul(&ir->sizes, n, n);
    as_value *flat = as_ir_reshape(ir, moved.value, &shape);
    as_value *longer =
        as_ir_concat(ir, (as_value *[]){flat, as_ir_slice(ir, flat, last - 1, 0, n, 1)}, 2, last - 1);
    shape.dims[last - 1] = n;
    shape = as_shape_with_axis(shape, last, as_add(&ir->sizes, n, 1));
    moved.value = as_ir_slice(ir, as_ir_reshape(ir, longer, &shape), last, 0, 1, 1);
    return without_axes(ir, &moved, 1U << last);
}

/* Leaves each label once, and drops the lengths of 1, which is how they are broadcast. */
static term simplified(as_ir *ir, term x) {
    for (int32_t d = 0; d < x.rank && !as_failed(ir); d++) {
        int32_t first = find_label(&x, x.labels[d]);
        if (first < d) {
            x = diagonal(ir, &x, first, d);
            d = 0;
        }
    }
    unsigned ones = 0;
    for (int32_t d = 0; d < x.rank; d++) {
        ones |= (unsigned)(x.value->dims[d] == 1) << d;
    }
    return without_axes(ir, &x, ones);
}

static term summed_to(as_ir *ir, term x, label_set kept) {
    unsigned axis_bits = 0;
    for (int32_t d = 0; d < x.rank; d++) {
        axis_bits |= (unsigned)!(kept & only(x.labels[d])) << d;
    }
    if (axis_bits) {
        x.value = as_ir_reduce(ir, x.value, NULL, (as_reduction){AS_REDUCE_SUM, axis_bits, 1});
    }
    return without_axes(ir, &x, axis_bits);
}

/* Puts the dimensions in the order that their labels have in `wanted`, which has them all. */
static as_value *arranged(as_ir *ir, const term *x, const term *wanted) {
    as_order order = as_plain_order();
    for (int32_t d = 0, next = 0; d < wanted->rank; d++) {
        int32_t axis = find_label(x, wanted->labels[d]);
        if (axis != AS_NONE) {
            order.axes[next++] = axis;
        }
    }
    return as_failed(ir) ? x->value : as_ir_transpose(ir, x->value, order);
}

/* The lengths of the labels of `wanted`, or 1 for those that have none. */
static as_shape shape_of(const term *wanted, const as_size *lengths) {
    as_shape shape = {.rank = wanted->rank};
    for (int32_t d = 0; d < wanted->rank; d++) {
        shape.dims[d] = lengths[wanted->labels[d]];
    }
    return shape;
}

/* A batch of matrices. `parts` has the labels of the batch, the rows and the columns. */
static as_value *to_matrices(as_ir *ir, const term *x, const term *const *parts, const as_size *lengths) {
    term wanted = {0};
    as_shape shape = shape_of(parts[0], lengths);
    if (shape.rank > MAX_BATCH_RANK) {
        shape = (as_shape){1, {as_element_count(&ir->sizes, &shape)}};
    }
    for (int i = 0; i < 3; i++) {
        as_shape part = shape_of(parts[i], lengths);
        append_labels(ir, &wanted, parts[i], labels_of(parts[i]));
        shape = i == 0 ? shape : as_shape_with_axis(shape, shape.rank, as_element_count(&ir->sizes, &part));
    }
    return as_ir_reshape(ir, arranged(ir, x, &wanted), &shape);
}

static as_value *multiply_matrices(as_ir *ir, as_value *a, as_value *b) {
    if (as_failed(ir)) {
        return a;
    }
    int32_t inner = a->rank - 1;
    if (a->dims[inner] == 1) {
        return as_ir_binary(ir, AS_EW_MUL, a, b);
    }
    if (as_dtype_is_float(a->dtype)) {
        return as_ir_matmul(ir, a, b);
    }
    as_value *products =
        as_ir_binary(ir, AS_EW_MUL, as_ir_unsqueeze(ir, a, a->rank), as_ir_unsqueeze(ir, b, inner - 1));
    return as_ir_reduce(ir, products, NULL, (as_reduction){AS_REDUCE_SUM, 1U << inner, 1});
}

/* The product of two terms, summed over all labels but those that are kept. */
static term contract(as_ir *ir, term a, term b, label_set kept, const as_size *lengths) {
    label_set shared = labels_of(&a) & labels_of(&b);
    a = summed_to(ir, a, kept | shared);
    b = summed_to(ir, b, kept | shared);
    term batch = {0};
    term rows = {0};
    term inner = {0};
    term columns = {0};
    append_labels(ir, &batch, &a, shared & kept);
    append_labels(ir, &rows, &a, ~shared);
    append_labels(ir, &inner, &a, shared & ~kept);
    append_labels(ir, &columns, &b, ~shared);
    as_value *left = to_matrices(ir, &a, (const term *[]){&batch, &rows, &inner}, lengths);
    as_value *right = to_matrices(ir, &b, (const term *[]){&batch, &inner, &columns}, lengths);
    term product = batch;
    append_labels(ir, &product, &rows, kept);
    append_labels(ir, &product, &columns, kept);
    as_shape shape = shape_of(&product, lengths);
    product.value = as_ir_reshape(ir, multiply_matrices(ir, left, right), &shape);
    return product;
}

/* Simplifies the operands, and sets lengths[LABEL_COUNT]. */
static void prepare(const as_translation *t, term *operands, const term *out, as_size *lengths) {
    label_set later = labels_of(out);
    for (int32_t label = 0; label < LABEL_COUNT; label++) {
        lengths[label] = 1;
    }
    for (int32_t i = t->node->input_count - 1; i >= 0 && !as_failed(t->ir); i--) {
        term *x = &operands[i];
        *x = simplified(t->ir, *x);
        x->later = later;
        later |= labels_of(x);
        for (int32_t d = 0; d < x->rank; d++) {
            as_size *length = &lengths[x->labels[d]];
            *length = *length == 1 ? x->value->dims[d] : *length;
            as_require_equal(t->ir, *length, x->value->dims[d], "the lengths of one letter must match");
        }
    }
}

void as_translate_einsum(const as_translation *t) {
    as_ir *ir = t->ir;
    const as_model_attribute *equation = as_model_find_attribute(t->node, "equation");
    if (!equation || !equation->text) {
        as_invalid(ir, "it needs an equation");
        return;
    }
    term *operands = as_ir_allocate(ir, t->node->input_count, sizeof *operands);
    if (!operands) {
        return;
    }
    term out = read_output(t, read_operands(t, equation->text, operands), operands);
    as_size lengths[LABEL_COUNT];
    prepare(t, operands, &out, lengths);
    term result = operands[0];
    for (int32_t i = 1; i < t->node->input_count && !as_failed(ir); i++) {
        result = contract(ir, result, operands[i], operands[i].later, lengths);
    }
    if (!as_failed(ir)) {
        result = summed_to(ir, result, labels_of(&out));
        as_shape shape = shape_of(&out, lengths);
        t->outputs[0] = as_ir_reshape(ir, arranged(ir, &result, &out), &shape);
    }
}
