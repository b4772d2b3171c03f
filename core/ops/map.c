#include "core/ops/map.h"

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/ir/host.h"
#include "core/ops/lowering.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_MAP_VECTOR ? (as_interval){1, 8} : (as_interval){0, (1 << AS_MAP_SLOT_COUNT) - 1};
}

/* The integers of one byte are those that an f32 holds exactly. */
static bool is_float_or_byte(as_dtype dtype) {
    return as_dtype_is_float(dtype) || as_dtype_bytes(dtype) == 1;
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    for (int i = AS_OPERAND_OUT; i <= AS_OPERAND_OUT2; i++) {
        AS_TRY(as_layer_check_type(layer, i, is_float_or_byte, "a float, bool, i8 or u8", error));
    }
    return AS_OK;
}

static as_status validate_integer(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    for (int i = AS_OPERAND_OUT; i <= AS_OPERAND_OUT2; i++) {
        AS_TRY(as_layer_check_type(layer, i, as_dtype_is_integer, "an integer or bool", error));
    }
    return AS_OK;
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, 0, AS_MAX_RANK);
}

#define MAP_SIZES                                                                                            \
    "length0", "length1", "length2", "length3", "length4", "length5", AS_STRIDED_NAMES("a"),                 \
        AS_STRIDED_NAMES("out"), AS_STRIDED_NAMES("side0"), AS_STRIDED_NAMES("side1"),                       \
        AS_STRIDED_NAMES("side2"), AS_STRIDED_NAMES("side3")

const as_layer_kind as_map_layer = {
    .name = "map",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {MAP_SIZES},
    .attributes = {"vector", "packed"},
    .extent = extent,
    .validate = validate,
};

const as_layer_kind as_integer_map_layer = {
    .name = "integer_map",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {MAP_SIZES},
    .attributes = {"vector", "packed"},
    .computes_in_integers = true,
    .extent = extent,
    .validate = validate_integer,
};

/* Loops: as few as the operands allow, in the order of the result, with a vector width that fits. */

enum {
    MAX_VECTOR = 8,
    RECENT_USES = 16
};

/* Views of one shape, by as_map_slot. */
typedef struct loops {
    as_view views[AS_MAP_SLOT_COUNT];
    int32_t count;
} loops;

static void permute_all(loops *map, as_order order) {
    for (int32_t i = 0; i < map->count; i++) {
        map->views[i] = as_permute(map->views[i], order);
    }
}

static void remove_from_all(loops *map, int32_t axis) {
    for (int32_t i = 0; i < map->count; i++) {
        map->views[i] = as_remove_axis(map->views[i], axis);
    }
}

static bool follows_on(as_sizes *sizes, const loops *map, int32_t outer) {
    for (int32_t i = 0; i < map->count; i++) {
        const as_view *view = &map->views[i];
        if (!as_proves_equal(sizes, view->strides[outer],
                             as_mul(sizes, view->strides[outer + 1], view->dims[outer + 1]))) {
            return false;
        }
    }
    return true;
}

static void merge_loops(as_ir *ir, loops *map) {
    const as_view *out = &map->views[AS_MAP_OUT];
    for (int32_t d = out->rank - 1; d >= 0; d--) {
        if (out->dims[d] == 1) {
            remove_from_all(map, d);
        }
    }
    permute_all(map, as_order_of(ir, out));
    for (int32_t d = out->rank - 2; d >= 0; d--) {
        if (follows_on(&ir->sizes, map, d)) {
            as_size length = as_product_of(&ir->sizes, &out->shape, d, d + 2);
            for (int32_t i = 0; i < map->count; i++) {
                map->views[i].dims[d + 1] = length;
            }
            remove_from_all(map, d);
        }
    }
    /* In a transposition the last two loops are then those that a tile in shared memory swaps. */
    for (int32_t d = 0; d < out->rank - 2; d++) {
        if (map->views[AS_MAP_A].strides[d] == 1) {
            permute_all(map, as_order_move(as_plain_order(), d, out->rank - 2));
            return;
        }
    }
}

/* The most neighbours along the last loop that are always neighbours in memory, and aligned. */
static int64_t packed_width(const as_sizes *sizes, const as_view *view) {
    int32_t last = view->rank - 1;
    if (last < 0 || view->strides[last] != 1) {
        return 1;
    }
    int64_t width =
        as_proved_factor(sizes, view->offset, as_proved_factor(sizes, view->dims[last], MAX_VECTOR));
    for (int32_t d = 0; d < last; d++) {
        width = as_proved_factor(sizes, view->strides[d], width);
    }
    return width;
}

static loops loops_of(as_ir *ir, const as_fusion *fusion) {
    loops map = {.views = {fusion->a, fusion->out}, .count = AS_MAP_SIDE};
    for (int32_t i = 0; i < fusion->epilogue.side_count; i++) {
        map.views[map.count++] = fusion->sides[i];
    }
    for (int32_t i = 0; i < map.count; i++) {
        const as_ir_buffer *buffer = map.views[i].buffer;
        if (buffer && buffer->nest && !as_try_spread(ir, &map.views[i], buffer->slice)) {
            as_refuse(ir, AS_WRONG_RESULT, "the IR is broken: a map cannot reach a nested buffer");
        }
    }
    merge_loops(ir, &map);
    return map;
}

bool as_copies_rows(as_ir *ir, const as_ir_step *copy, as_row_copy *out) {
    loops map = loops_of(ir, copy->fusion);
    const as_view *from = &map.views[AS_MAP_A];
    const as_view *to = &map.views[AS_MAP_OUT];
    int32_t last = to->rank - 1;
    bool has_runs = last >= 0 && from->strides[last] == 1 && to->strides[last] == 1;
    bool has_rows = to->rank - has_runs == 1;
    out->rows = has_rows ? to->dims[0] : 1;
    out->length = has_runs ? to->dims[last] : 1;
    out->from = from->offset;
    out->from_pitch = has_rows ? from->strides[0] : 0;
    out->to = to->offset;
    out->to_pitch = has_rows ? to->strides[0] : 0;
    out->vector = as_min(packed_width(&ir->sizes, from), packed_width(&ir->sizes, to));
    return to->rank - has_runs <= 1;
}

static void lay_out_loops(as_ir *ir, as_ir_step *step) {
    loops map = loops_of(ir, step->fusion);
    const as_view *out = &map.views[AS_MAP_OUT];
    int32_t unused = AS_MAX_RANK - out->rank;
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        step->sizes[d] = d < unused ? 1 : out->dims[d - unused];
    }
    int64_t vector = step->attributes[AS_MAP_VECTOR] = packed_width(&ir->sizes, out);
    for (int32_t slot = 0; slot < map.count; slot++) {
        const as_view *view = &map.views[slot];
        as_size *sizes = &step->sizes[as_map_offset_at(slot)];
        sizes[0] = view->offset;
        for (int32_t d = 0; d < view->rank; d++) {
            sizes[1 + unused + d] = view->strides[d];
        }
        step->attributes[AS_MAP_PACKED] |= (packed_width(&ir->sizes, view) >= vector) << slot;
    }
}

/* Steps. */

static const as_step_kind map_step = {&as_map_layer, .is_map = true, .is_strided = true, .has_epilogue = true,
                                      .finish = lay_out_loops};
static const as_step_kind integer_map_step = {&as_integer_map_layer, .is_map = true, .is_strided = true,
                                              .has_epilogue = true, .finish = lay_out_loops};

/* Logic on bools and comparisons of floats stay in f32, so that they fuse with the layers around them. */
static const as_step_kind *kind_for(const as_view *operands, int32_t count, as_dtype result) {
    bool in_floats = as_dtype_is_float(result) || result == AS_BOOL;
    for (int32_t i = 0; i < count && result == AS_BOOL; i++) {
        as_dtype dtype = operands[i].buffer->dtype;
        in_floats = in_floats && (as_dtype_is_float(dtype) || dtype == AS_BOOL);
    }
    return in_floats ? &map_step : &integer_map_step;
}

static void add_step(as_ir *ir, as_operation operation, const as_view *operands, int32_t count, as_view out,
                     bool only_moves) {
    as_add_step(ir, &(as_ir_step){
                        .kind = kind_for(operands, count, out.buffer->dtype),
                        .operands = (as_view *)operands,
                        .operand_count = count,
                        .results = &out,
                        .result_count = 1,
                        .operation = operation,
                        .only_moves = only_moves,
                    });
}

void as_add_copy(as_ir *ir, as_view to, as_view from, bool only_moves) {
    add_step(ir, (as_operation){.op = AS_EW_VALUE}, &from, 1, to, only_moves);
}

as_view as_add_map(as_ir *ir, as_operation operation, const as_view *operands, int32_t count, as_dtype dtype,
                   as_order order) {
    as_view out = as_new_temporary(ir, dtype, &operands[0].shape, order);
    add_step(ir, operation, operands, count, out, false);
    return out;
}

/* Replaces the view with a copy that is there already. */
static bool find_copy(as_ir *ir, as_view *view, as_dtype dtype, as_order order) {
    const as_use *use = view->buffer->uses;
    for (int seen = 0; use && seen < RECENT_USES; seen++, use = use->earlier) {
        const as_ir_step *step = use->step;
        const as_view *out = &step->results[0];
        if (step->only_moves && out->buffer->dtype == dtype && out->buffer->storage == AS_STORAGE_TEMPORARY &&
            as_same_view(ir, &step->operands[0], view) && as_is_packed(ir, out, order) &&
            as_is_whole(ir, out)) {
            *view = as_packed(ir, *out, order);
            return true;
        }
    }
    return false;
}

as_view as_packed_if_copied(as_ir *ir, as_view view) {
    if (view.buffer->storage == AS_STORAGE_TEMPORARY) {
        find_copy(ir, &view, view.buffer->dtype, as_order_of(ir, &view));
    }
    return view;
}

as_view as_copy_of(as_ir *ir, as_view view, as_dtype dtype, as_order order) {
    if (find_copy(ir, &view, dtype, order)) {
        return view;
    }
    as_view copy = as_new_temporary(ir, dtype, &view.shape, order);
    as_add_copy(ir, copy, view, true);
    return copy;
}

static as_view operand_as(as_ir *ir, as_view view, as_dtype dtype, as_order order) {
    if (as_is_fixed_constant(ir, &view)) {
        return view;
    }
    bool ready = view.buffer->storage >= AS_STORAGE_INPUT && view.buffer->dtype == dtype &&
                 view.offset == 0 && as_is_packed(ir, &view, order);
    return ready ? as_packed(ir, view, order) : as_copy_of(ir, view, dtype, order);
}

as_view as_operand_in(as_ir *ir, as_view view, as_order order) {
    return operand_as(ir, view, view.buffer->dtype, order);
}

as_view as_activation_in(as_ir *ir, as_view view, as_order order) {
    return operand_as(ir, view, ir->activation_dtype, order);
}

as_view as_view_in_memory(as_ir *ir, const as_value *value) {
    bool counts = value->view.buffer->storage == AS_STORAGE_COUNTER;
    return counts ? as_copy_of(ir, value->view, value->stored, as_plain_order()) : value->view;
}

bool as_wrap_for(as_dtype dtype, as_operation *out) {
    bool is_narrow =
        as_dtype_is_integer(dtype) && dtype != AS_BOOL && as_dtype_bytes(dtype) < sizeof(int64_t);
    if (is_narrow) {
        *out = (as_operation){.op = AS_EW_WRAP,
                              .x = 8 * (float)as_dtype_bytes(dtype),
                              .y = dtype == AS_I8 || dtype == AS_I32 ? 1.0F : 0.0F};
    }
    return is_narrow;
}
