#include "core/ops/join.h"

#include <math.h>
#include <string.h>

#include "core/base/error.h"
#include "core/ops/lowering.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    (void)attribute;
    return (as_interval){1, 8};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    for (int part = 0; part < AS_MAX_JOINED; part++) {
        int slot = as_join_slot(part);
        if (layer->operands[slot] != AS_NONE && layer->dtypes[slot] != layer->dtypes[AS_OPERAND_OUT]) {
            return as_fail(error, AS_INVALID_MODEL, layer->name, "%s: \"%s\" must have the type of \"out\"",
                           layer->name, layer->op->operands[slot]);
        }
    }
    return AS_OK;
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    double elements = 0;
    for (int first = 0; first < AS_MAX_JOINED * AS_JOIN_PART_SIZES; first += AS_JOIN_PART_SIZES) {
        elements = fmax(elements, as_extent_elements(sizes, first, first + AS_JOIN_FROM));
    }
    return elements;
}

#define PART_SIZES(n) "rows" #n, "length" #n, "from" #n, "from_pitch" #n, "to" #n, "to_pitch" #n

const as_layer_kind as_join_layer = {
    .name = "join",
    .operands = {"part0", "part1", "out", [AS_OPERAND_EXTRA] = "part2", "part3", "part4", "part5", "part6",
                 "part7"},
    .sizes = {PART_SIZES(0), PART_SIZES(1), PART_SIZES(2), PART_SIZES(3), PART_SIZES(4), PART_SIZES(5),
              PART_SIZES(6), PART_SIZES(7)},
    .attributes = {"vector0", "vector1", "vector2", "vector3", "vector4", "vector5", "vector6", "vector7"},
    .extent = extent,
    .validate = validate,
};

/* Steps. */

static const as_step_kind join_step = {&as_join_layer, .is_strided = true};

static void set_part(as_ir *ir, as_ir_step *join, int32_t part, const as_ir_step *copy) {
    as_row_copy own;
    as_copies_rows(ir, copy, &own);
    const as_size sizes[AS_JOIN_PART_SIZES] = {own.rows,       own.length, own.from,
                                               own.from_pitch, own.to,     own.to_pitch};
    memcpy(&join->sizes[part * AS_JOIN_PART_SIZES], sizes, sizeof sizes);
    join->attributes[part] = own.vector;
}

as_ir_step *as_join_copies(as_ir *ir, as_ir_step *const *copies, int32_t count) {
    as_ir_step *join = as_ir_allocate(ir, 1, sizeof *join);
    as_view *parts = as_ir_allocate(ir, count, sizeof *parts);
    if (!join || !parts) {
        return copies[0];
    }
    as_fusion *fusion = copies[0]->fusion;
    *join = (as_ir_step){&join_step,
                         parts,
                         &fusion->out,
                         count,
                         1,
                         .origin = copies[0]->origin,
                         .stage = copies[0]->stage,
                         .root = join,
                         .fusion = fusion};
    for (int32_t part = 0; part < AS_MAX_JOINED; part++) {
        join->attributes[part] = 1;
        if (part < count) {
            parts[part] = copies[part]->fusion->a;
            set_part(ir, join, part, copies[part]);
        }
    }
    fusion->epilogue = (as_epilogue){0};
    return join;
}
