#include "core/model/program.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/dtype.h"

bool as_refuse(as_program *program, as_status status, const char *format, ...) {
    if (!as_failed(program)) {
        char text[512];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        as_error_set(&program->fault, status, "", "%s", text);
    }
    return false;
}

bool as_out_of_memory(as_program *program) {
    return as_refuse(program, AS_OUT_OF_MEMORY, "out of host memory");
}

void *as_program_allocate(as_program *program, int64_t count, size_t item_bytes) {
    if (as_failed(program)) {
        return NULL;
    }
    void *memory =
        (uint64_t)count <= SIZE_MAX ? as_arena_allocate(&program->arena, (size_t)count, item_bytes) : NULL;
    if (!memory) {
        as_out_of_memory(program);
    }
    return memory;
}

bool as_spend(as_program *program, int64_t elements) {
    if (elements > program->element_budget) {
        return as_refuse(program, AS_LIMIT_EXCEEDED,
                         "the constants that a model computes may have at most %d times the elements of "
                         "those that it holds, and %d more",
                         AS_BUDGET_FACTOR, AS_BUDGET_BASE);
    }
    program->element_budget -= elements;
    return true;
}

void as_remember(as_program *program, as_map *map, uint64_t key, int32_t value) {
    if (as_map_reserve(&program->arena, map, 1)) {
        as_map_put(map, key, value);
    } else {
        as_out_of_memory(program);
    }
}

void as_program_start(as_program *program, as_precision precision) {
    static const float zero = 0;
    program->precision = precision;
    program->dtype = as_precision_dtype(precision);
    program->exprs.arena = &program->arena;
    program->valid_probes = ~(uint64_t)0;
    program->zero = as_size(program, 0);
    program->one = as_size(program, 1);
    as_view single = {0};
    as_new_buffer(program, AS_BUFFER_CONSTANT, AS_F32, &single, as_plain_order());
    as_new_buffer(program, AS_BUFFER_COUNTER, AS_F32, &single, as_plain_order());
    if (!as_failed(program)) {
        program->buffers[AS_PLACEHOLDER].literal = (as_literal){.dtype = AS_F32, .count = 1, .data = &zero};
    }
}

as_view as_new_buffer(as_program *program, as_buffer_kind kind, as_dtype dtype, const as_view *shape,
                      as_order order) {
    as_view view = as_packed(program, *shape, order);
    as_program_buffer buffer = {
        .kind = kind,
        .name = program->node ? program->node->name : "",
        .dtype = dtype,
        .rank = shape->rank,
        .elements = as_span(program, shape, 0, shape->rank),
        .writer = AS_NONE,
        .use = AS_NONE,
        .replaces = AS_NONE,
        .tensor = AS_NONE,
    };
    for (int32_t d = 0; d < shape->rank; d++) {
        buffer.dims[d] = shape->dims[order.axes[d]];
        as_note_length(program, shape->dims[d]);
    }
    if (program->buffer_count == AS_MAX_PROGRAM_BUFFERS) {
        as_refuse(program, AS_LIMIT_EXCEEDED, "a model may have at most %d tensors before fusion",
                  AS_MAX_PROGRAM_BUFFERS);
    }
    as_program_buffer *added =
        as_failed(program) ? NULL : AS_APPEND(&program->arena, program->buffers, program->buffer_count);
    if (!added) {
        as_out_of_memory(program);
        view.buffer = AS_PLACEHOLDER;
        return view;
    }
    *added = buffer;
    view.buffer = program->buffer_count - 1;
    return view;
}

as_view as_new_result(as_program *program, const as_view *shape, as_order order) {
    return as_new_buffer(program, AS_BUFFER_INTERNAL, program->dtype, shape, order);
}

void as_add_use(as_program *program, int32_t buffer, int32_t step) {
    as_use *use = AS_APPEND(&program->arena, program->uses, program->use_count);
    if (!use) {
        as_out_of_memory(program);
        return;
    }
    *use = (as_use){step, program->buffers[buffer].use};
    program->buffers[buffer].use = program->use_count - 1;
    program->buffers[buffer].use_count++;
}

void as_add_step(as_program *program, const as_program_step *step) {
    if (program->step_count == AS_MAX_PROGRAM_STEPS) {
        as_refuse(program, AS_LIMIT_EXCEEDED, "a model may have at most %d operations", AS_MAX_PROGRAM_STEPS);
    }
    int32_t index = program->step_count;
    as_program_step *added =
        as_failed(program) ? NULL : AS_APPEND(&program->arena, program->steps, program->step_count);
    if (!added) {
        as_out_of_memory(program);
        return;
    }
    as_program_buffer *out = as_buffer_of(program, &step->out);
    *added = *step;
    added->node = program->node;
    added->previous_writer = out->writer;
    added->host = added->next_member = AS_NONE;
    out->writer = index;
    for (int32_t i = 0; i < step->operand_count; i++) {
        as_add_use(program, step->operands[i].buffer, index);
    }
}

void as_add_member(as_program *program, int32_t host, int32_t member) {
    int32_t last = host;
    while (program->steps[last].next_member != AS_NONE) {
        last = program->steps[last].next_member;
    }
    program->steps[last].next_member = member;
    program->steps[member].host = host;
}
