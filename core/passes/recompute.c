/*
 * A map whose result only other maps read need not store it: each reader can work it out again from the map's
 * own operands. Fusion cannot do that where there are several readers, or where one takes a part or repeats
 * it.
 */
#include "core/base/dtype.h"
#include "core/ir/compose.h"
#include "core/passes/passes.h"
#include "core/passes/users.h"

enum {
    MAX_READERS = 4,
    MAX_REPEATS = 2 /* of the work of a map that is not cheap */
};

/* The new program of one reader. */
typedef struct rewriter {
    as_ir *ir;
    const as_fusion *maker;
    as_fusion fusion;
    int32_t side_operations[AS_MAX_SIDES];
} rewriter;

/* These give the operation that holds a value, or AS_NONE. The first view to be read becomes `a`. */

static int32_t add_read(rewriter *state, const as_view *view) {
    as_fusion *fusion = &state->fusion;
    if (!fusion->a.buffer) {
        fusion->a = *view;
    }
    if (as_same_view(state->ir, &fusion->a, view)) {
        return 0;
    }
    int32_t index = 0;
    while (index < fusion->epilogue.side_count && !as_same_view(state->ir, &fusion->sides[index], view)) {
        index++;
    }
    if (index == AS_MAX_SIDES || view->buffer->storage == AS_STORAGE_COUNTER) {
        return AS_NONE;
    }
    if (index == fusion->epilogue.side_count) {
        fusion->sides[fusion->epilogue.side_count++] = *view;
        state->side_operations[index] =
            as_epilogue_append(&fusion->epilogue, (as_operation){.op = AS_EW_SIDE, .a = index});
    }
    return state->side_operations[index];
}

/* The view that an operation of a map reads, or NULL if it computes. */
static const as_view *view_read_by(const as_fusion *fusion, int32_t index) {
    const as_operation *operation = &fusion->epilogue.operations[index];
    return index == 0 ? &fusion->a : operation->op == AS_EW_SIDE ? &fusion->sides[operation->a] : NULL;
}

/* `places` says where the earlier operations of its program now are. */
static int32_t add_operation(rewriter *state, as_operation operation, const int32_t *places) {
    int arity = as_elementwise_arity(operation.op);
    operation.a = arity > 0 ? places[operation.a] : 0;
    operation.b = arity > 1 ? places[operation.b] : 0;
    return as_epilogue_append(&state->fusion.epilogue, operation);
}

/* A bit for each operation that the result needs. */
static uint32_t needed_for(const as_epilogue *epilogue, int32_t result) {
    uint32_t needed = 1U << result;
    for (int32_t i = result; i > 0; i--) {
        const as_operation *operation = &epilogue->operations[i];
        int arity = needed >> i & 1 && operation->op != AS_EW_SIDE ? as_elementwise_arity(operation->op) : 0;
        needed |= (arity > 0 ? 1U << operation->a : 0) | (arity > 1 ? 1U << operation->b : 0);
    }
    return needed;
}

/* `wanted` is a view of one of the maker's results. */
static int32_t add_maker(rewriter *state, const as_view *wanted) {
    const as_fusion *maker = state->maker;
    int32_t result = wanted->buffer == maker->out2 ? maker->epilogue.out2 : maker->epilogue.out;
    uint32_t needed = needed_for(&maker->epilogue, result);
    int32_t places[AS_MAX_OPERATIONS] = {0};
    for (int32_t i = 0; i <= result; i++) {
        const as_view *operand = view_read_by(maker, i);
        as_view composed = *wanted;
        if (!(needed >> i & 1)) {
            continue;
        }
        if (!operand) {
            places[i] = add_operation(state, maker->epilogue.operations[i], places);
        } else {
            places[i] = as_try_compose(state->ir, &composed, &maker->out, operand)
                            ? add_read(state, &composed)
                            : AS_NONE;
        }
        if (places[i] == AS_NONE) {
            return AS_NONE;
        }
    }
    return places[result];
}

static bool rewrite_reader(as_ir *ir, const as_fusion *maker, const as_fusion *reader, as_fusion *out) {
    rewriter state = {ir, maker, {.out = reader->out, .out2 = reader->out2}, {0}};
    int32_t places[AS_MAX_OPERATIONS] = {0};
    for (int32_t i = 0; i == 0 || i < reader->epilogue.operation_count; i++) {
        const as_view *view = view_read_by(reader, i);
        if (!view) {
            places[i] = add_operation(&state, reader->epilogue.operations[i], places);
        } else {
            bool is_made = view->buffer == maker->out.buffer || view->buffer == maker->out2;
            places[i] = (is_made ? add_maker : add_read)(&state, view);
        }
        if (places[i] == AS_NONE) {
            return false;
        }
    }
    *out = state.fusion;
    out->epilogue.out = places[reader->epilogue.out];
    out->epilogue.out2 = places[reader->epilogue.out2];
    return out->a.buffer != NULL;
}

/* At typical sizes. */
static double count_elements(const as_ir *ir, const as_view *view, bool with_repeats) {
    double count = 1;
    for (int32_t d = 0; d < view->rank; d++) {
        count *= with_repeats || view->strides[d] != 0 ? as_typical(&ir->sizes, view->dims[d]) : 1;
    }
    return count;
}

static double bytes_of(const as_ir *ir, const as_view *view) {
    bool is_in_memory = view->buffer->storage != AS_STORAGE_COUNTER;
    return is_in_memory * count_elements(ir, view, false) * (double)as_dtype_bytes(view->buffer->dtype);
}

static double bytes_read(const as_ir *ir, const as_fusion *map) {
    double bytes = bytes_of(ir, &map->a);
    for (int32_t i = 0; i < map->epilogue.side_count; i++) {
        bytes += bytes_of(ir, &map->sides[i]);
    }
    return bytes;
}

/* Whether it is a few instructions on one operand, which cost a reader nothing that it would notice. */
static bool is_cheap(const as_epilogue *epilogue) {
    bool cheap = true;
    for (int32_t i = 1; i < epilogue->operation_count; i++) {
        as_elementwise op = epilogue->operations[i].op;
        cheap = cheap && (op == AS_EW_CONSTANT || op == AS_EW_ADD || op == AS_EW_SUB || op == AS_EW_MUL);
    }
    return cheap;
}

/* The dimension along which its elements are neighbours, or AS_NONE. */
static int32_t packed_axis(const as_view *view) {
    for (int32_t d = 0; d < view->rank && view->buffer->storage != AS_STORAGE_COUNTER; d++) {
        if (view->strides[d] == 1 && view->dims[d] != 1) {
            return d;
        }
    }
    return AS_NONE;
}

/* Such a map has a kernel that is much faster than its readers would be. */
static bool transposes(const as_fusion *map) {
    int32_t to = packed_axis(&map->out);
    int32_t from = packed_axis(&map->a);
    return to != AS_NONE && from != AS_NONE && from != to && map->a.strides[to] != 0;
}

typedef struct readers {
    as_ir_step *layers[MAX_READERS];
    int32_t count;
} readers;

/* False unless the maker alone writes the buffer, without changing its values to fit, and maps like it read
 * it. */
static bool add_readers(const as_ir_step *maker, const as_ir_buffer *buffer, const as_usage *usages,
                        readers *out) {
    if (buffer->storage != AS_STORAGE_TEMPORARY ||
        !(as_dtype_is_float(buffer->dtype) || buffer->dtype == AS_I64) ||
        as_dtype_is_float(buffer->dtype) == maker->kind->layer->computes_in_integers) {
        return false;
    }
    for (const as_user *user = usages[buffer->id].users; user; user = user->next) {
        int32_t index = 0;
        while (index < out->count && out->layers[index] != user->layer) {
            index++;
        }
        if (user->layer == maker) {
            continue;
        }
        if (as_user_writes(user) || user->layer->kind != maker->kind || user->layer->stage != maker->stage ||
            index == MAX_READERS) {
            return false;
        }
        out->layers[index] = user->layer;
        out->count += index == out->count;
    }
    return true;
}

/* True if the maker is then not needed. */
static bool recompute(as_ir *ir, const as_ir_step *layer, const as_usage *usages) {
    const as_fusion *maker = layer->fusion;
    readers all = {0};
    if (!layer->kind->is_map || !add_readers(layer, maker->out.buffer, usages, &all) ||
        (maker->out2 && !add_readers(layer, maker->out2, usages, &all)) || !as_is_whole(ir, &maker->out) ||
        transposes(maker)) {
        return false;
    }
    as_fusion rewritten[MAX_READERS];
    double saved_bytes = bytes_read(ir, maker) + bytes_of(ir, &maker->out) * (maker->out2 ? 2 : 1);
    double elements = 0;
    for (int32_t i = 0; i < all.count; i++) {
        const as_fusion *reader = all.layers[i]->fusion;
        if (!rewrite_reader(ir, maker, reader, &rewritten[i]) ||
            (transposes(reader) && rewritten[i].epilogue.side_count > reader->epilogue.side_count)) {
            return false;
        }
        saved_bytes += bytes_read(ir, reader) - bytes_read(ir, &rewritten[i]);
        elements += count_elements(ir, &reader->out, true);
    }
    if (saved_bytes < 0 ||
        (elements > MAX_REPEATS * count_elements(ir, &maker->out, true) && !is_cheap(&maker->epilogue))) {
        return false;
    }
    for (int32_t i = 0; i < all.count; i++) {
        *all.layers[i]->fusion = rewritten[i];
    }
    return true;
}

/* Makers come before their readers, so no list of users is out of date by the time that it is needed. */
void as_pass_recompute(as_ir *ir) {
    const as_usage *usages = as_list_users(ir);
    bool *is_dropped = as_ir_allocate(ir, ir->step_count, sizeof *is_dropped);
    for (int32_t i = 0; i < ir->step_count && !as_failed(ir); i++) {
        ir->origin = ir->steps[i]->origin;
        is_dropped[i] = recompute(ir, ir->steps[i], usages);
    }
    as_drop_layers(ir, is_dropped);
}
