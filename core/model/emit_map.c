/* A map's loops: as few as its operands allow, in the order of its result, with a vector width that fits. */
#include "core/model/program.h"
#include "core/ops/map.h"

enum {
    MAX_VECTOR = 8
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

static bool follows_on(as_program *program, const loops *map, int32_t outer) {
    for (int32_t i = 0; i < map->count; i++) {
        const as_view *view = &map->views[i];
        if (!as_same(program, view->strides[outer],
                     as_product(program, view->strides[outer + 1], view->dims[outer + 1]))) {
            return false;
        }
    }
    return true;
}

static void merge_loops(as_program *program, loops *map) {
    const as_view *out = &map->views[AS_MAP_OUT];
    for (int32_t d = out->rank - 1; d >= 0; d--) {
        if (as_is(program, out->dims[d], 1)) {
            remove_from_all(map, d);
        }
    }
    permute_all(map, as_order_of(program, out));
    for (int32_t d = out->rank - 2; d >= 0; d--) {
        if (follows_on(program, map, d)) {
            as_expr length = as_span(program, out, d, d + 2);
            for (int32_t i = 0; i < map->count; i++) {
                map->views[i].dims[d + 1] = length;
            }
            remove_from_all(map, d);
        }
    }
    /* In a transposition the last two loops are then those that a tile in shared memory turns round. */
    for (int32_t d = 0; d < out->rank - 2; d++) {
        if (map->views[AS_MAP_A].strides[d] == program->one) {
            permute_all(map, as_order_move(as_plain_order(), d, out->rank - 2));
            return;
        }
    }
}

/* The most neighbours along the last loop that are always neighbours in memory, and aligned. */
static int64_t packed_width(const as_program *program, const as_view *view) {
    int32_t last = view->rank - 1;
    if (last < 0 || view->strides[last] != program->one) {
        return 1;
    }
    int64_t width =
        as_known_factor(program, view->offset, as_known_factor(program, view->dims[last], MAX_VECTOR));
    for (int32_t d = 0; d < last; d++) {
        width = as_known_factor(program, view->strides[d], width);
    }
    return width;
}

void as_lay_out_map(as_program *program, const as_fusion *fusion, as_layer *layer) {
    loops map = {.views = {fusion->a, fusion->out}, .count = AS_MAP_SIDE};
    for (int32_t i = 0; i < fusion->epilogue.side_count; i++) {
        map.views[map.count++] = fusion->sides[i];
    }
    merge_loops(program, &map);
    const as_view *out = &map.views[AS_MAP_OUT];
    int32_t unused = AS_MAX_RANK - out->rank;
    for (int32_t i = 0; i < AS_MAX_SIZES; i++) {
        layer->sizes[i] = i < unused ? program->one : i < AS_MAX_RANK ? out->dims[i - unused] : program->zero;
    }
    layer->attributes[AS_MAP_VECTOR] = packed_width(program, out);
    for (int32_t slot = 0; slot < map.count; slot++) {
        const as_view *view = &map.views[slot];
        as_expr *sizes = &layer->sizes[as_map_offset_at(slot)];
        sizes[0] = view->offset;
        for (int32_t d = 0; d < view->rank; d++) {
            sizes[1 + unused + d] = view->strides[d];
        }
        layer->attributes[AS_MAP_PACKED] |= (packed_width(program, view) >= layer->attributes[AS_MAP_VECTOR])
                                            << slot;
    }
}
