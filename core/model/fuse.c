/*
 * Each step that is not yet in a layer starts one, and takes in the maps that follow from its result for as
 * long as a chain has room and at most two results are needed elsewhere.
 *
 * Steps are taken by depth, so a sum of two branches joins the deeper one and the other can run beside it. A
 * map that only feeds another waits for it, and joins whichever layer takes that one.
 */
#include <stdlib.h>

#include "core/base/integer.h"
#include "core/model/program.h"
#include "core/ops/map.h"
#include "core/ops/matmul.h"
#include "core/ops/normalize.h"
#include "core/ops/plane.h"
#include "core/ops/reduce.h"

enum {
    MAX_TRIES = 96
};

typedef struct ranked_step {
    int32_t depth, step;
} ranked_step;

typedef struct fuser {
    as_program *program;
    ranked_step *order;
    int32_t *position;  /* by step */
    int32_t *unwritten; /* by buffer: its writers that are in no layer yet */
} fuser;

/* The result of a step in the layer. */
typedef struct member {
    int32_t step, buffer, link;
    int32_t outside_uses;
} member;

typedef struct group {
    const as_program_step *host;
    as_fusion fusion;
    int32_t side_links[AS_MAX_SIDES];
    member members[AS_MAX_OPERATIONS];
    int32_t member_count, feeder_count;
} group;

static int compare_ranks(const void *left, const void *right) {
    const ranked_step *a = left;
    const ranked_step *b = right;
    return a->depth != b->depth ? a->depth - b->depth : a->step - b->step;
}

/* The map of the same size that alone reads a map's result, or AS_NONE. */
static int32_t only_reader(as_program *program, const as_program_step *step) {
    const as_program_buffer *out = as_buffer_of(program, &step->out);
    if (!step->live || step->op != &as_map_layer || out->kind != AS_BUFFER_INTERNAL || out->use_count != 1) {
        return AS_NONE;
    }
    int32_t reader = program->uses[out->use].step;
    const as_view *shape = &program->steps[reader].out;
    bool alike =
        as_typical(program, as_span(program, shape, 0, shape->rank)) == as_typical(program, out->elements);
    return program->steps[reader].op == &as_map_layer && alike ? reader : AS_NONE;
}

static void rank_steps(fuser *state, int32_t *buffer_depths) {
    as_program *program = state->program;
    for (int32_t i = 0; i < program->step_count; i++) {
        const as_program_step *step = &program->steps[i];
        int32_t depth = 0;
        for (int32_t j = 0; j < step->operand_count; j++) {
            depth = (int32_t)as_max(depth, buffer_depths[step->operands[j].buffer]);
        }
        state->order[i] = (ranked_step){depth + (step->op != &as_map_layer), i};
        if (step->live) {
            buffer_depths[step->out.buffer] =
                (int32_t)as_max(buffer_depths[step->out.buffer], state->order[i].depth);
            state->unwritten[step->out.buffer]++;
        }
    }
    for (int32_t i = program->step_count - 1; i >= 0; i--) {
        int32_t reader = only_reader(program, &program->steps[i]);
        state->order[i].depth = state->order[reader == AS_NONE ? i : reader].depth;
    }
    qsort(state->order, (size_t)program->step_count, sizeof *state->order, compare_ranks);
    for (int32_t i = 0; i < program->step_count; i++) {
        state->position[state->order[i].step] = i;
    }
}

/* The length that a layer's AS_SIDE_CHANNEL sides have. */
static as_expr channels_of(as_program *program, const as_program_step *step) {
    if (as_step_is_conv(step)) {
        as_geometry geometry = as_step_geometry(step);
        return as_size(program, geometry.pass == AS_FORWARD ? geometry.k : geometry.c);
    }
    return step->sizes[step->op == &as_reduce_layer      ? AS_REDUCE_INNER
                       : step->op == &as_normalize_layer ? AS_NORMALIZE_LENGTH
                       : step->op == &as_matmul_layer    ? AS_MATMUL_N
                                                         : AS_PLANE_INNER];
}

/* If `known` is `target` with its dimensions in another order, puts those of `view` in the target's. */
static bool reorder_like(as_program *program, as_view *view, const as_view *known, const as_view *target) {
    as_view result = *target;
    unsigned matched = 0;
    for (int32_t d = 0; d < target->rank; d++) {
        int32_t e = 0;
        while (e < known->rank && (matched >> e & 1 || known->dims[e] != target->dims[d] ||
                                   !as_same(program, known->strides[e], target->strides[d]))) {
            e++;
        }
        if (e == known->rank && !as_is(program, target->dims[d], 1)) {
            return false;
        }
        result.strides[d] = e < known->rank ? view->strides[e] : program->zero;
        matched |= 1u << e;
    }
    for (int32_t e = 0; e < known->rank; e++) {
        if (!(matched >> e & 1) && !as_is(program, known->dims[e], 1)) {
            return false;
        }
    }
    result.buffer = view->buffer;
    result.offset = view->offset;
    *view = result;
    return true;
}

/* Restates an operand of `step` in the terms of the host. False if the host cannot read it. */
static bool restate(as_program *program, const group *layer, const as_program_step *step, as_view *side,
                    as_side_kind *kind) {
    bool strided = layer->host->op == &as_map_layer;
    *kind = AS_SIDE_FULL;
    if (step == layer->host || (strided && reorder_like(program, side, &step->out, &layer->host->out))) {
        return true;
    }
    bool aligned = as_is_aligned(program, side, &step->out);
    if (!aligned &&
        (strided || !as_is_by_channel(program, side, &step->out, channels_of(program, layer->host)))) {
        return false;
    }
    int32_t buffer = side->buffer;
    *kind = aligned ? AS_SIDE_FULL : AS_SIDE_CHANNEL;
    *side = layer->host->out;
    side->buffer = buffer;
    return true;
}

static int32_t add_side(as_program *program, group *layer, const as_view *side, as_side_kind kind) {
    as_fusion *fusion = &layer->fusion;
    if (layer->host->op == &as_map_layer && as_same_view(program, &fusion->a, side)) {
        return 0;
    }
    for (int32_t i = 0; i < fusion->epilogue.side_count; i++) {
        if (fusion->epilogue.sides[i] == kind && as_same_view(program, &fusion->sides[i], side)) {
            return layer->side_links[i];
        }
    }
    int32_t index = fusion->epilogue.side_count;
    if (index == AS_MAX_SIDES) {
        return AS_NONE;
    }
    fusion->epilogue.sides[fusion->epilogue.side_count++] = kind;
    fusion->sides[index] = *side;
    layer->side_links[index] =
        as_epilogue_append(&fusion->epilogue, (as_operation){.op = AS_EW_SIDE, .a = index});
    return layer->side_links[index];
}

static bool is_like_host(as_program *program, const group *layer, const as_program_step *step) {
    const as_program_buffer *own = as_buffer_of(program, &layer->host->out);
    const as_program_buffer *other = as_buffer_of(program, &step->out);
    return step->op == &as_map_layer && step->host == AS_NONE && other->dtype == own->dtype &&
           program->steps[other->writer].previous_writer == AS_NONE && as_is_whole(program, &step->out) &&
           as_same(program, own->elements, other->elements);
}

static bool add_map(const fuser *state, group *layer, const as_program_step *step);

static member *find_member(group *layer, int32_t buffer) {
    for (int32_t i = 0; i < layer->member_count; i++) {
        if (layer->members[i].buffer == buffer) {
            return &layer->members[i];
        }
    }
    return NULL;
}

/* Takes in the map that makes an operand, if no layer has and nothing else reads it. */
static bool add_feeder(const fuser *state, group *layer, int32_t buffer) {
    const as_program_step *feeder = &state->program->steps[state->program->buffers[buffer].writer];
    return only_reader(state->program, feeder) != AS_NONE && layer->feeder_count++ < AS_MAX_OPERATIONS &&
           is_like_host(state->program, layer, feeder) && add_map(state, layer, feeder);
}

/* The link that holds an operand of the step, or AS_NONE. */
static int32_t link_operand(const fuser *state, group *layer, const as_program_step *step, as_view operand) {
    as_program *program = state->program;
    as_operation constant = {.op = AS_EW_CONSTANT};
    if (as_is_scalar(program, &operand, &constant.x)) {
        return as_epilogue_append(&layer->fusion.epilogue, constant);
    }
    if (state->unwritten[operand.buffer] > 0) {
        if (!find_member(layer, operand.buffer) && !add_feeder(state, layer, operand.buffer)) {
            return AS_NONE;
        }
        member *source = find_member(layer, operand.buffer);
        source->outside_uses--;
        return as_is_aligned(program, &operand, &step->out) ? source->link : AS_NONE;
    }
    as_side_kind kind;
    if ((operand.buffer == AS_COUNTER && step != layer->host) ||
        !restate(program, layer, step, &operand, &kind)) {
        return AS_NONE;
    }
    return add_side(program, layer, &operand, kind);
}

static void add_member(const as_program *program, group *layer, const as_program_step *step, int32_t link) {
    const as_program_buffer *out = as_buffer_of(program, &step->out);
    layer->members[layer->member_count++] = (member){(int32_t)(step - program->steps), step->out.buffer, link,
                                                     out->use_count + (out->kind == AS_BUFFER_OUTPUT)};
}

/* Appends a map to the chain. After false the group is spoilt. */
static bool add_map(const fuser *state, group *layer, const as_program_step *step) {
    as_epilogue *chain = &layer->fusion.epilogue;
    int32_t links[2] = {0, 0};
    for (int32_t i = 0; i < step->operand_count; i++) {
        links[i] = link_operand(state, layer, step, step->operands[i]);
        if (links[i] != AS_NONE && step->undo[i] != 0) {
            links[i] = as_epilogue_append(
                chain, (as_operation){.op = AS_EW_LEAKY_RELU, .a = links[i], .x = step->undo[i]});
        }
        if (links[i] == AS_NONE) {
            return false;
        }
    }
    as_operation link = step->link;
    link.a = links[0];
    link.b = links[1];
    int32_t result = link.op == AS_EW_VALUE ? link.a : as_epilogue_append(chain, link);
    if (result == AS_NONE || layer->member_count == AS_MAX_OPERATIONS) {
        return false;
    }
    add_member(state->program, layer, step, result);
    return true;
}

static int32_t add_bias(as_program *program, group *layer) {
    as_view shape = {.rank = 1, .dims = {channels_of(program, layer->host)}};
    as_view bias = as_new_constant(program, &shape, as_plain_order());
    const as_literal *literal = &as_buffer_of(program, &bias)->literal;
    for (int64_t i = 0; i < literal->count && !as_failed(program); i++) {
        ((float *)literal->data)[i] = (float)layer->host->bias[i];
    }
    int32_t side = add_side(program, layer, &bias, AS_SIDE_CHANNEL);
    return as_epilogue_append(&layer->fusion.epilogue, (as_operation){.op = AS_EW_ADD, .b = side});
}

static bool is_broadcast(const as_program *program, const as_view *view) {
    bool broadcast = as_on_host(program, view);
    for (int32_t d = 0; d < view->rank; d++) {
        broadcast = broadcast || (view->strides[d] == program->zero && !as_is(program, view->dims[d], 1));
    }
    return broadcast;
}

static void start_group(const fuser *state, const as_program_step *host, group *layer) {
    as_program *program = state->program;
    *layer = (group){.host = host, .fusion = {.a = host->operands[0], .out = host->out, .out2 = AS_NONE}};
    if (host->op != &as_map_layer) {
        add_member(program, layer, host, host->bias ? add_bias(program, layer) : 0);
        return;
    }
    if (host->operand_count == 2 && is_broadcast(program, &host->operands[0])) {
        layer->fusion.a = host->operands[!as_on_host(program, &host->operands[1])];
    }
    add_map(state, layer, host);
}

/* The first reader of the group's results that stands after this position, or NULL. */
static const as_program_step *next_reader(const fuser *state, const group *layer, int32_t *position) {
    const as_program *program = state->program;
    int32_t first = program->step_count;
    for (int32_t i = 0; i < layer->member_count; i++) {
        for (int32_t use = program->buffers[layer->members[i].buffer].use; use != AS_NONE;
             use = program->uses[use].previous) {
            int32_t at = state->position[program->uses[use].step];
            first = at > *position && at < first ? at : first;
        }
    }
    *position = first;
    return first < program->step_count ? &program->steps[state->order[first].step] : NULL;
}

static int32_t count_results(const group *layer) {
    int32_t count = 0;
    for (int32_t i = 0; i < layer->member_count; i++) {
        count += layer->members[i].outside_uses > 0;
    }
    return count;
}

/* More results may be needed on the way than at the end, so it goes on and keeps the last group that fits. */
static void grow(const fuser *state, group *best) {
    as_program *program = state->program;
    group current = *best;
    int32_t position = state->position[best->members[0].step];
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        const as_program_step *step = next_reader(state, &current, &position);
        if (!step) {
            return;
        }
        group trial = current;
        if (!find_member(&trial, step->out.buffer) && is_like_host(program, &trial, step) &&
            add_map(state, &trial, step)) {
            current = trial;
            *best = count_results(&current) <= 2 ? current : *best;
        }
    }
}

static void choose_results(group *layer) {
    as_fusion *fusion = &layer->fusion;
    bool first = true;
    for (int32_t i = 0; i < layer->member_count; i++) {
        const member *result = &layer->members[i];
        if (result->outside_uses > 0) {
            *(first ? &fusion->out.buffer : &fusion->out2) = result->buffer;
            *(first ? &fusion->epilogue.out : &fusion->epilogue.out2) = result->link;
            first = false;
        }
    }
}

/* A map whose result is only copied, to another layout or into a Concat, writes it there itself. */
static void absorb_copy(as_program *program, group *layer) {
    const as_program_buffer *out = as_buffer_of(program, &layer->fusion.out);
    if (layer->host->op != &as_map_layer || layer->fusion.out2 != AS_NONE ||
        out->kind != AS_BUFFER_INTERNAL || out->use_count != 1 || layer->member_count == AS_MAX_OPERATIONS) {
        return;
    }
    const as_program_step *copy = &program->steps[program->uses[out->use].step];
    as_view target = copy->out;
    if (copy->op == &as_map_layer && copy->link.op == AS_EW_VALUE &&
        copy->operands[0].offset == program->zero &&
        reorder_like(program, &target, &copy->operands[0], &layer->fusion.out)) {
        layer->fusion.out = target;
        add_member(program, layer, copy, layer->fusion.epilogue.out);
    }
}

static as_fusion *fuse_from(const fuser *state, int32_t index) {
    as_program *program = state->program;
    as_program_step *host = &program->steps[index];
    program->node = host->node;
    group layer;
    start_group(state, host, &layer);
    bool only_writer = program->steps[as_buffer_of(program, &host->out)->writer].previous_writer == AS_NONE &&
                       as_is_whole(program, &host->out);
    if (only_writer) {
        grow(state, &layer);
    }
    choose_results(&layer);
    if (only_writer) {
        absorb_copy(program, &layer);
    }
    host->host = index;
    for (int32_t i = 0; i < layer.member_count; i++) {
        state->unwritten[layer.members[i].buffer]--;
        if (i > 0) {
            as_add_member(program, index, layer.members[i].step);
        }
    }
    as_fusion *fusion = as_program_allocate(program, 1, sizeof *fusion);
    if (fusion) {
        *fusion = layer.fusion;
    }
    return fusion;
}

as_fusion **as_fuse(as_program *program) {
    fuser state = {
        .program = program,
        .order = as_program_allocate(program, program->step_count, sizeof *state.order),
        .position = as_program_allocate(program, program->step_count, sizeof *state.position),
        .unwritten = as_program_allocate(program, program->buffer_count, sizeof *state.unwritten),
    };
    int32_t *buffer_depths = as_program_allocate(program, program->buffer_count, sizeof *buffer_depths);
    as_fusion **fusions = as_program_allocate(program, program->step_count, sizeof(as_fusion *));
    if (!fusions) {
        return NULL;
    }
    rank_steps(&state, buffer_depths);
    for (int32_t i = 0; i < program->step_count && !as_failed(program); i++) {
        int32_t index = state.order[i].step;
        if (program->steps[index].live && program->steps[index].host == AS_NONE) {
            fusions[index] = fuse_from(&state, index);
        }
    }
    return fusions;
}
