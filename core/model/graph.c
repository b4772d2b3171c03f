#include "core/model/graph.h"

#include <stdio.h>
#include <string.h>

#include "core/base/error.h"
#include "core/json/utf8.h"

enum {
    SHOWN_NAME_BYTES = 40
};

bool as_is_axis_name(const char *name) {
    size_t length = strspn(name, "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
    return length > 0 && length <= AS_MAX_AXIS_NAME_BYTES && !name[length] && (*name < '0' || *name > '9');
}

/* The bytes of the first character, or 0 if it is a control character or not UTF-8. */
static size_t printable_bytes(const unsigned char *text, size_t bytes) {
    if (text[0] < 0x80) {
        return text[0] >= 0x20 && text[0] != 0x7F;
    }
    size_t length = (size_t)as_utf8_length(text, bytes);
    bool is_control = length == 2 && text[0] == 0xC2 && text[1] < 0xA0;
    return is_control ? 0 : length;
}

/* Gives the length of the copy. `to` may be NULL. */
static size_t escape(const unsigned char *text, size_t bytes, char *to) {
    size_t length = 0;
    for (size_t at = 0; at < bytes;) {
        size_t kept = printable_bytes(text + at, bytes - at);
        if (to && kept) {
            memcpy(to + length, text + at, kept);
        } else if (to) {
            snprintf(to + length, 5, "\\x%02x", text[at]);
        }
        length += kept ? kept : 4;
        at += kept ? kept : 1;
    }
    return length;
}

as_status as_graph_copy_name(as_graph *graph, const char *text, size_t bytes, const char **out,
                             as_error *error) {
    const unsigned char *name = (const unsigned char *)text;
    if (bytes > AS_MAX_NAME_BYTES) {
        char start[4 * SHOWN_NAME_BYTES + 1] = "";
        escape(name, SHOWN_NAME_BYTES, start);
        return as_fail(error, AS_LIMIT_EXCEEDED, "", "a name may have at most %d bytes; \"%s...\" has %zu",
                       AS_MAX_NAME_BYTES, start, bytes);
    }
    char *copy = AS_NEW(&graph->arena, char, escape(name, bytes, NULL) + 1);
    if (!copy) {
        return as_fail_memory(error);
    }
    escape(name, bytes, copy);
    *out = copy;
    return AS_OK;
}

as_status as_graph_check_parts(const as_graph *graph, int64_t count, as_error *error) {
    if (graph->part_count + count > AS_MAX_NODE_PARTS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "",
                       "the nodes of a model may have at most %d inputs, outputs and attributes in all",
                       AS_MAX_NODE_PARTS);
    }
    return AS_OK;
}

static as_status make_room(as_graph *graph, const char *what, void *items_address, int32_t count,
                           size_t item_bytes, as_error *error) {
    if (count == AS_MAX_NODES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "", "a model may have at most %d %s", AS_MAX_NODES, what);
    }
    return as_arena_grow(&graph->arena, items_address, (size_t)count, item_bytes) ? AS_OK
                                                                                  : as_fail_memory(error);
}

as_status as_graph_add_input(as_graph *graph, const as_graph_input *input, as_error *error) {
    AS_TRY(make_room(graph, "inputs", &graph->inputs, graph->input_count, sizeof *input, error));
    graph->inputs[graph->input_count++] = *input;
    return AS_OK;
}

as_status as_graph_add_constant(as_graph *graph, const as_graph_constant *constant, as_error *error) {
    AS_TRY(make_room(graph, "constants", &graph->constants, graph->constant_count, sizeof *constant, error));
    graph->constants[graph->constant_count++] = *constant;
    return AS_OK;
}

as_status as_graph_add_node(as_graph *graph, const as_graph_node *node, as_error *error) {
    int64_t parts = (int64_t)node->input_count + node->output_count + node->attribute_count;
    AS_TRY(as_graph_check_parts(graph, parts, error));
    AS_TRY(make_room(graph, "nodes", &graph->nodes, graph->node_count, sizeof *node, error));
    graph->nodes[graph->node_count++] = *node;
    graph->part_count += (int32_t)parts;
    return AS_OK;
}

as_status as_graph_add_output(as_graph *graph, const char *name, as_error *error) {
    AS_TRY(make_room(graph, "outputs", (void *)&graph->outputs, graph->output_count, sizeof name, error));
    graph->outputs[graph->output_count++] = name;
    return AS_OK;
}
