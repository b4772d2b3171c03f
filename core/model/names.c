#include "core/model/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Also of entries, whose first field is the name. */
static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

as_name *as_find_name(const as_names *table, const char *name) {
    return bsearch(&name, table->items, (size_t)table->count, sizeof *table->items, compare_names);
}

static as_names list_names(as_program *program, const as_graph *graph) {
    int64_t count = (int64_t)graph->input_count + graph->constant_count;
    for (int32_t i = 0; i < graph->node_count; i++) {
        count += graph->nodes[i].output_count;
    }
    const char **names = as_program_allocate(program, count, sizeof *names);
    as_names table = {.items = as_program_allocate(program, count, sizeof *table.items)};
    if (!names || !table.items) {
        return table;
    }
    const char **next = names;
    for (int32_t i = 0; i < graph->input_count; i++) {
        *next++ = graph->inputs[i].name;
    }
    for (int32_t i = 0; i < graph->constant_count; i++) {
        *next++ = graph->constants[i].name;
    }
    for (int32_t i = 0; i < graph->node_count; i++) {
        for (int32_t j = 0; j < graph->nodes[i].output_count; j++) {
            *next++ = graph->nodes[i].outputs[j];
        }
    }
    qsort((void *)names, (size_t)count, sizeof *names, compare_names);
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(names[i], names[i - 1]) != 0) {
            table.items[table.count++].name = names[i];
        }
    }
    return table;
}

/* The model's name for an axis if it will do, else such as "x_2". */
static const char *plain_axis_name(as_program *program, const as_graph_input *input, int32_t d) {
    const size_t capacity = AS_MAX_AXIS_NAME_BYTES + 16;
    char *name = as_program_allocate(program, (int64_t)capacity, 1);
    if (!name || as_is_axis_name(input->axes[d])) {
        return input->axes[d];
    }
    snprintf(name, capacity, "%.*s_%d", AS_MAX_AXIS_NAME_BYTES, input->name, d);
    if (!as_is_axis_name(name)) {
        snprintf(name, capacity, "axis_%d", program->axis_count);
    }
    return name;
}

/* `spellings` are the model's own names of the axes so far. One that has none, or "?", is no other's. */
static as_expr find_axis(as_program *program, const as_graph_input *input, int32_t d,
                         const char **spellings) {
    const char *given = input->axes[d];
    for (int32_t i = 0; *given && strcmp(given, "?") != 0 && i < program->axis_count; i++) {
        if (strcmp(spellings[i], given) == 0) {
            return as_expr_axis(&program->exprs, i);
        }
    }
    if (program->axis_count == AS_MAX_AXES) {
        as_refuse(program, AS_LIMIT_EXCEEDED, "a network may have at most %d free axes", AS_MAX_AXES);
        return program->one;
    }
    spellings[program->axis_count] = given;
    program->axes[program->axis_count] = plain_axis_name(program, input, d);
    return as_expr_axis(&program->exprs, program->axis_count++);
}

static void define_input(as_program *program, const as_graph_input *input, as_name *entry,
                         const char **spellings) {
    if (input->refusal) {
        as_refuse(program, AS_UNSUPPORTED, "the input \"%.100s\" %s", input->name, input->refusal);
    }
    as_view shape = {.rank = input->rank};
    for (int32_t d = 0; d < input->rank; d++) {
        if (!input->axes[d] && input->lengths[d] > AS_MAX_TENSOR_BYTES) {
            as_refuse(program, AS_LIMIT_EXCEEDED,
                      "dimension %d of the input \"%.100s\" is %" PRId64
                      "; a tensor may have at most 2^42 bytes",
                      d, input->name, input->lengths[d]);
        }
        shape.dims[d] =
            input->axes[d] ? find_axis(program, input, d, spellings) : as_size(program, input->lengths[d]);
    }
    as_view view = as_new_buffer(program, AS_BUFFER_INPUT, program->dtype, &shape, as_plain_order());
    as_buffer_of(program, &view)->name = input->name;
    entry->state = AS_NAME_DEFINED;
    entry->value = (as_value){.defined = true, .view = view, .origin = view};
}

as_names as_define_names(as_program *program, const as_graph *graph) {
    as_names table = list_names(program, graph);
    for (int32_t i = 0; i < graph->constant_count && !as_failed(program); i++) {
        as_name *entry = as_find_name(&table, graph->constants[i].name);
        if (entry->state != AS_NAME_UNDEFINED) {
            as_refuse(program, AS_INVALID_MODEL, "two constants are named \"%.100s\"", entry->name);
        }
        entry->state = AS_NAME_LITERAL;
        entry->literal = &graph->constants[i].literal;
    }
    const char *spellings[AS_MAX_AXES];
    for (int32_t i = 0; i < graph->input_count && !as_failed(program); i++) {
        as_name *entry = as_find_name(&table, graph->inputs[i].name);
        if (entry->state == AS_NAME_DEFINED) {
            as_refuse(program, AS_INVALID_MODEL, "two inputs are named \"%.100s\"", entry->name);
        } else if (entry->state == AS_NAME_UNDEFINED) { /* older files list their weights as inputs too */
            define_input(program, &graph->inputs[i], entry, spellings);
        }
    }
    return table;
}
