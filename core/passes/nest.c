/*
 * Puts buffers inside wider ones, as slices of their channels (core/network/slice.h). Views go on describing
 * the narrow buffer, and its layers are told where it lies. That saves four things:
 *
 *   - A buffer that is copied into a Concat lies there instead.
 *   - If one of its readers cannot take it there, the layer that makes it stores it twice.
 *   - The packed copy of some channels of a buffer, as after a Split, is those channels themselves.
 *   - A convolution's source whose channels are no multiple of a vector gets a pitch that is. Nothing reads
 * or writes the gap.
 *
 * Each element is still written once, so the layers keep their order.
 */
#include "core/passes/passes.h"
#include "core/passes/users.h"

enum {
    MAX_USERS = 64 /* of a buffer that may move, which keeps the pass linear */
};

typedef struct nester {
    as_ir *ir;
    as_usage *usages; /* by buffer, of those that are there before the pass */
    bool *is_padded;  /* the same */
    bool *is_dropped; /* by the index of a step */
} nester;

static bool map_takes(as_ir *ir, const as_user *own, as_slice slice) {
    const as_fusion *fusion = own->layer->fusion;
    as_view view = as_user_writes(own)         ? fusion->out
                   : own->slot == AS_OPERAND_A ? fusion->a
                                               : fusion->sides[own->slot - AS_OPERAND_SIDE];
    return !(as_user_writes(own) && fusion->out2) &&
           as_try_spread(ir, &view, slice); /* two results share strides */
}

static bool takes(as_ir *ir, const as_user *own, as_slice slice) {
    const as_ir_step *layer = own->layer;
    /* Most of each cache line would be read for nothing. */
    bool is_wasteful = !as_user_writes(own) && slice.length < AS_SLICE_VECTOR;
    if (own->slot == AS_OPERAND_EXTRA || is_wasteful) {
        return false;
    }
    if (layer->kind->is_map) {
        return map_takes(ir, own, slice);
    }
    bool is_full = own->slot < AS_OPERAND_SIDE ||
                   layer->fusion->epilogue.sides[own->slot - AS_OPERAND_SIDE] == AS_SIDE_FULL;
    return is_full && layer->kind->slice_length &&
           layer->kind->slice_length(layer, own->slot) == slice.length;
}

/* Whether all its layers but `except` take it as this slice, and belong to that one's stage. */
static bool can_move(const nester *state, const as_ir_buffer *buffer, as_slice slice, int32_t stage,
                     const as_ir_step *except) {
    const as_usage *own = &state->usages[buffer->id];
    bool can = buffer->storage == AS_STORAGE_TEMPORARY && !buffer->is_nest && own->count <= MAX_USERS &&
               as_slice_keeps_alignment(slice);
    for (const as_user *at = own->users; can && at; at = at->next) {
        can = at->layer == except || state->is_dropped[at->layer->index] ||
              (at->layer->stage == stage && takes(state->ir, at, slice));
    }
    return can;
}

static void move(as_ir_buffer *buffer, as_ir_buffer *wider, as_slice slice) {
    buffer->nest = wider->nest ? wider->nest : wider;
    buffer->slice = slice;
    wider->is_nest = true;
}

/*
 * Finds the slice that a buffer would be if its whole view `narrow` lay at `wide`. If the wide buffer is
 * nested itself, the slice is of that one's nest.
 */
static bool find_slice(as_ir *ir, const as_view *narrow, const as_view *wide, as_slice *out) {
    if (wide->buffer->storage != AS_STORAGE_TEMPORARY || narrow->buffer->storage != AS_STORAGE_TEMPORARY ||
        !as_is_whole(ir, narrow)) {
        return false;
    }
    as_order order = as_order_of(ir, narrow);
    as_size length = 0;
    as_size pitch = 0;
    for (int32_t position = narrow->rank - 1; position >= 0 && length == pitch; position--) {
        int32_t d = order.axes[position];
        length = narrow->dims[d] == 1 ? 0 : narrow->strides[d];
        pitch = narrow->dims[d] == 1 ? 0 : wide->strides[d];
    }
    as_size start = wide->offset;
    if (!as_is_fixed(length) || !as_is_fixed(pitch) || !as_is_fixed(start) || length < 1 || start < 0 ||
        pitch <= length || pitch > AS_MAX_PITCH - AS_SLICE_VECTOR || start > pitch - length) {
        return false;
    }
    *out = (as_slice){(int32_t)length, (int32_t)pitch, (int32_t)start};
    as_view spread = *narrow;
    spread.buffer = wide->buffer;
    as_slice outer = wide->buffer->slice;
    if (!as_try_spread(ir, &spread, *out) || !as_same_view(ir, &spread, wide) ||
        (outer.length && outer.length != pitch)) {
        return false;
    }
    *out = outer.length ? (as_slice){out->length, outer.pitch, outer.start + out->start} : *out;
    /* It must have a run for each of the nest's, so that the items of a ragged batch still lie end to end. */
    return as_proves_equal(&ir->sizes, as_mul(&ir->sizes, narrow->buffer->elements, pitch),
                           as_mul(&ir->sizes, wide->buffer->elements, length));
}

/* Lets the layer that makes the copy's source store it in the copy's place too. */
static bool store_twice(const nester *state, const as_ir_step *copy, as_slice slice) {
    const as_ir_buffer *source = copy->fusion->a.buffer;
    as_ir_step *maker = source->writer ? source->writer->root : NULL;
    if (!maker || maker->kind->is_map || maker->fusion->out.buffer != source || maker->fusion->out2 ||
        maker->stage != copy->stage || !as_slice_keeps_alignment(slice) ||
        !takes(state->ir, &(as_user){maker, AS_OPERAND_OUT2, NULL}, slice)) {
        return false;
    }
    as_ir_buffer *twin = as_new_temporary(state->ir, source->dtype, &source->shape, as_plain_order()).buffer;
    maker->fusion->out2 = twin;
    maker->fusion->epilogue.out2 = maker->fusion->epilogue.out;
    move(twin, copy->fusion->out.buffer, slice);
    return true;
}

/* True if the copy is then not needed. */
static bool nest_source(const nester *state, const as_ir_step *copy) {
    as_ir *ir = state->ir;
    const as_view *from = &copy->fusion->a;
    const as_view *to = &copy->fusion->out;
    as_slice slice;
    if (!find_slice(ir, from, to, &slice)) {
        return false;
    }
    if (from->buffer->nest || !can_move(state, from->buffer, slice, copy->stage, copy)) {
        return store_twice(state, copy, slice);
    }
    move(from->buffer, to->buffer, slice);
    return true;
}

/* The same for the buffer that it makes. */
static bool nest_target(const nester *state, const as_ir_step *copy) {
    const as_view *from = &copy->fusion->a;
    const as_view *to = &copy->fusion->out;
    as_slice slice;
    if ((to->buffer->nest && !state->is_padded[to->buffer->id]) || !as_writes_whole(state->ir, copy) ||
        copy->results[0].buffer != to->buffer || !find_slice(state->ir, to, from, &slice) ||
        !can_move(state, to->buffer, slice, copy->stage, copy)) {
        return false;
    }
    move(to->buffer, from->buffer, slice);
    return true;
}

/* The channels as which a layer that wants aligned pixels reads the buffer, or 0. */
static int64_t channels_to_align(const as_usage *own) {
    for (const as_user *at = own->users; at && own->count <= MAX_USERS; at = at->next) {
        const as_step_kind *kind = at->layer->kind;
        if (at->slot == AS_OPERAND_A && kind->wants_aligned_pixels) {
            return kind->slice_length(at->layer, AS_OPERAND_A);
        }
    }
    return 0;
}

/* Only the kernels for 16-bit types gain. */
static void pad(const nester *state, as_ir_buffer *buffer, int32_t stage) {
    as_ir *ir = state->ir;
    int64_t channels = buffer && !buffer->nest && buffer->dtype != AS_F32
                           ? channels_to_align(&state->usages[buffer->id])
                           : 0;
    as_slice slice = {(int32_t)channels, (int32_t)as_round_up(channels, AS_SLICE_VECTOR), 0};
    as_size pixels;
    if (slice.length < slice.pitch && can_move(state, buffer, slice, stage, NULL) &&
        as_try_divide(&ir->sizes, buffer->elements, channels, &pixels)) {
        as_view wider =
            as_new_temporary(ir, buffer->dtype, &(as_shape){2, {pixels, slice.pitch}}, as_plain_order());
        move(buffer, wider.buffer, slice);
        state->is_padded[buffer->id] = true;
    }
}

void as_pass_nest(as_ir *ir) {
    const nester state = {ir, as_list_users(ir), as_ir_allocate(ir, ir->buffer_count, sizeof(bool)),
                          as_ir_allocate(ir, ir->step_count, sizeof(bool))};
    /* A buffer must have its place before others are put in it: so backwards for results, and forwards for
     * sources. */
    for (int32_t i = ir->step_count - 1; i >= 0 && !as_failed(ir); i--) {
        const as_ir_step *layer = ir->steps[i];
        ir->origin = layer->origin;
        pad(&state, layer->fusion->out.buffer, layer->stage);
        pad(&state, layer->fusion->out2, layer->stage);
        state.is_dropped[i] = as_is_copy(layer) && nest_source(&state, layer);
    }
    for (int32_t i = 0; i < ir->step_count && !as_failed(ir); i++) {
        const as_ir_step *layer = ir->steps[i];
        state.is_dropped[i] = state.is_dropped[i] || (as_is_copy(layer) && nest_target(&state, layer));
    }
    as_drop_layers(ir, state.is_dropped);
}
