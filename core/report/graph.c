/* A plan's network as a graph: which tensors each layer reads and writes, and their shapes at some size. */
#include "core/base/dtype.h"
#include "core/plan/internal.h"
#include "core/report/query.h"

static void put_tensors_of(as_json_writer *out, const char *key, const as_layer *layer, bool written) {
    as_json_open_array(out, key, AS_JSON_INLINE);
    for (int slot = 0; slot < AS_OPERAND_COUNT; slot++) {
        if (layer->operands[slot] != AS_NONE && as_layer_writes(layer, slot) == written) {
            as_json_put_integer(out, NULL, layer->operands[slot]);
        }
    }
    as_json_close(out);
}

as_status as_query_graph(as_query *query) {
    const as_network *network = query->plan->network;
    as_json_writer *out = query->out;
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_open_array(out, "tensors", AS_JSON_LINES);
    for (int32_t i = 0; i < network->tensor_count; i++) {
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", network->tensors[i].name);
        as_json_put_string(out, "kind", as_tensor_kind_name(network->tensors[i].kind));
        as_json_put_string(out, "dtype", as_dtype_name(network->tensors[i].dtype));
        as_json_close(out);
    }
    as_json_close(out);
    as_json_open_array(out, "layers", AS_JSON_LINES);
    for (int32_t i = 0; i < network->layer_count; i++) {
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        put_tensors_of(out, "reads", &network->layers[i], false);
        put_tensors_of(out, "writes", &network->layers[i], true);
        as_json_close(out);
    }
    as_json_close(out);
    as_json_close(out);
    return AS_OK;
}

as_status as_query_shapes(as_query *query) {
    const as_network *network = query->plan->network;
    int64_t axes[AS_MAX_AXES] = {0};
    int64_t *values = AS_NEW(&query->scratch, int64_t, (size_t)network->exprs.count);
    if (!values) {
        return as_fail_memory(query->error);
    }
    AS_TRY(as_request_call(query, "sizes", NULL, axes));
    AS_TRY(as_network_evaluate(network, axes, values, query->error));
    as_json_open_array(query->out, NULL, AS_JSON_LINES);
    for (int32_t i = 0; i < network->tensor_count; i++) {
        as_put_dims(query->out, NULL, &network->tensors[i], values);
    }
    as_json_close(query->out);
    return AS_OK;
}
