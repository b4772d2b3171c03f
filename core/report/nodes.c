/* A model's nodes as its file has them, and those that anyshape cannot run. */
#include "core/import/onnx.h"
#include "core/report/info.h"
#include "core/report/query.h"

/* Of all the nodes in the graphs that a node holds, their names or their inputs. The reader limits the depth.
 */
static void put_inner(as_json_writer *out, const as_model_node *node, bool puts_inputs) {
    for (int32_t i = 0; i < node->attribute_count; i++) {
        const as_model_graph *graph = node->attributes[i].graph;
        for (int32_t j = 0; graph && j < graph->node_count; j++) {
            const as_model_node *inner = &graph->nodes[j];
            for (int32_t k = 0; k < (puts_inputs ? inner->input_count : 1); k++) {
                as_json_put_string(out, NULL, puts_inputs ? inner->inputs[k] : inner->name);
            }
            put_inner(out, inner, puts_inputs);
        }
    }
}

static void put_node(as_json_writer *out, const as_model_node *node) {
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    as_json_put_string(out, "name", node->name);
    as_json_put_string(out, "op", node->op);
    as_json_open_array(out, "reads", AS_JSON_INLINE);
    for (int32_t i = 0; i < node->input_count; i++) {
        as_json_put_string(out, NULL, node->inputs[i]);
    }
    put_inner(out, node, true);
    as_json_close(out);
    as_json_put_strings(out, "writes", node->outputs, node->output_count);
    as_json_open_array(out, "inner_nodes", AS_JSON_INLINE);
    put_inner(out, node, false);
    as_json_close(out);
    as_json_close(out);
}

static void put_graph(as_json_writer *out, const as_model_graph *graph) {
    as_json_open_array(out, "inputs", AS_JSON_INLINE);
    for (int32_t i = 0; i < graph->input_count; i++) {
        as_json_put_string(out, NULL, graph->inputs[i].name);
    }
    as_json_close(out);
    as_json_open_array(out, "constants", AS_JSON_INLINE);
    for (int32_t i = 0; i < graph->constant_count; i++) {
        as_json_put_string(out, NULL, graph->constants[i].name);
    }
    as_json_close(out);
    as_json_put_strings(out, "outputs", graph->outputs, graph->output_count);
    as_json_open_array(out, "nodes", AS_JSON_LINES);
    for (int32_t i = 0; i < graph->node_count; i++) {
        put_node(out, &graph->nodes[i]);
    }
    as_json_close(out);
}

static as_status put_model(as_query *query, const as_model *model, as_refusals *refusals) {
    as_network *network;
    as_error fault;
    fault.status = as_compile_model(model, &(as_compile_options){.refusals = refusals}, &network, &fault);
    as_network_free(network);
    if (fault.status != AS_OK && fault.status != AS_UNSUPPORTED) {
        return as_fail(query->error, fault.status, fault.path, "%s", fault.message);
    }
    as_json_open_object(query->out, NULL, AS_JSON_LINES);
    put_graph(query->out, &model->graph);
    as_put_refusals(query->out, refusals, &fault);
    as_json_close(query->out);
    return AS_OK;
}

as_status as_query_nodes(as_query *query) {
    const as_document *document = query->documents[0];
    as_model model = {.name = document->name};
    as_refusals refusals = {0};
    as_status status = as_onnx_read(document->data, document->data_bytes, NULL, &model, query->error);
    if (status == AS_OK) {
        status = put_model(query, &model, &refusals);
    }
    as_arena_release(&refusals.arena);
    as_arena_release(&model.arena);
    return status;
}
