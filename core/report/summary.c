/* What a plan or a model holds, whatever the size. */
#include "core/base/dtype.h"
#include "core/import/onnx.h"
#include "core/network/ragged.h"
#include "core/network/ragged_form.h"
#include "core/network/variants.h"
#include "core/plan/batch_ranges.h"
#include "core/plan/data_ranges.h"
#include "core/plan/internal.h"
#include "core/plan/streaming.h"
#include "core/report/info.h"
#include "core/report/query.h"

/* A dimension is a number, an axis's name, or null if it follows from the axes in some other way. */
static void put_ports(as_json_writer *out, const char *key, const as_network *network, const int32_t *ports,
                      int32_t count) {
    as_json_open_array(out, key, AS_JSON_LINES);
    for (int32_t i = 0; i < count; i++) {
        const as_tensor *tensor = &network->tensors[ports[i]];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", tensor->name);
        as_json_put_string(out, "dtype", as_dtype_name(tensor->dtype));
        as_json_open_array(out, "dims", AS_JSON_INLINE);
        for (int32_t d = 0; d < tensor->rank; d++) {
            const as_expr_node *node = &network->exprs.nodes[tensor->dims[d]];
            if (node->op == AS_EXPR_CONSTANT) {
                as_json_put_integer(out, NULL, node->value);
            } else {
                as_json_put_string(out, NULL, node->op == AS_EXPR_AXIS ? network->axes[node->value] : NULL);
            }
        }
        as_json_close(out);
        as_json_close(out);
    }
    as_json_close(out);
}

static void put_layer(as_json_writer *out, const as_layer *layer) {
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    as_json_put_string(out, "name", layer->name);
    as_json_put_string(out, "op", layer->op->name);
    as_json_put_string(out, "fused", layer->fused);
    as_json_put_string(out, "precision", as_precision_name(layer->precision));
    as_json_put_integer(out, "twin", layer->twin);
    as_put_stream_context(out, &layer->context);
    as_json_open_object(out, "attributes", AS_JSON_INLINE);
    for (int32_t i = 0; i < layer->attribute_count; i++) {
        if (as_layer_states_attribute(layer, i)) {
            as_json_put_integer(out, layer->op->attributes[i], layer->attributes[i]);
        }
    }
    as_json_close(out);
    as_json_close(out);
}

static void put_network(as_json_writer *out, const as_network *network) {
    as_json_put_string(out, "name", network->name);
    as_json_put_string(out, "precision", as_precision_name(network->precision));
    as_json_put_strings(out, "axes", network->axes, network->axis_count);
    put_ports(out, "inputs", network, network->inputs, network->input_count);
    put_ports(out, "outputs", network, network->outputs, network->output_count);
    as_json_open_array(out, "layers", AS_JSON_LINES);
    for (int32_t i = 0; i < network->layer_count; i++) {
        put_layer(out, &network->layers[i]);
    }
    as_json_close(out);
}

static void put_features(as_json_writer *out, const as_plan *plan) {
    as_json_open_array(out, "features", AS_JSON_LINES);
    for (int32_t f = 0; f < plan->grouping->feature_count; f++) {
        const as_feature *feature = &plan->grouping->features[f];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", feature->name);
        as_json_open_array(out, "axes", AS_JSON_INLINE);
        for (uint32_t axes = plan->feature_axes[f]; axes; axes &= axes - 1) {
            as_json_put_string(out, NULL, plan->network->axes[__builtin_ctz(axes)]);
        }
        as_json_close(out);
        as_json_put_integers(out, "bounds", feature->bounds, feature->bound_count);
        as_json_close(out);
    }
    as_json_close(out);
}

static void put_devices(as_json_writer *out, const as_plan *plan) {
    as_json_open_array(out, "devices", AS_JSON_LINES);
    for (int32_t i = 0; i < plan->device_count; i++) {
        const as_plan_device *device = &plan->devices[i];
        int64_t timing_count = 0;
        for (int32_t t = 0; t < device->tuning_count; t++) {
            timing_count += device->tunings[t].timing_count;
        }
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_plan_write_identity(device, out);
        as_json_put_integer(out, "candidate_count", timing_count);
        as_json_close(out);
    }
    as_json_close(out);
}

as_status as_query_plan_summary(as_query *query) {
    const as_plan *plan = query->plan;
    as_json_writer *out = query->out;
    as_json_open_object(out, NULL, AS_JSON_LINES);
    put_network(out, plan->network);
    as_json_put_boolean(out, "ragged", plan->network->is_ragged);
    as_put_stream(out, plan->network);
    as_plan_write_ranges(plan, out);
    put_features(out, plan);
    as_json_put_integer(out, "group_count", plan->group_count);
    as_json_put_integer(out, "variant_count", as_variants_index(plan->first_network, NULL));
    put_devices(out, query->documents[0]->plan);
    as_json_close(out);
    return AS_OK;
}

as_status as_query_model_summary(as_query *query) {
    as_json_open_object(query->out, NULL, AS_JSON_LINES);
    put_network(query->out, query->documents[0]->network);
    as_json_close(query->out);
    return AS_OK;
}

static as_status read_ranges(as_query *query, const as_network *network, as_interval *ranges) {
    as_error *error = query->error;
    const as_json *all = as_json_get(query->request, "ranges");
    uint32_t named = 0;
    for (int32_t i = 0; i < network->axis_count; i++) {
        const as_json *range = as_json_get(all, network->axes[i]);
        bool is_total = network->is_ragged && i == as_total_size_axis(network);
        bool is_of_stream = network->streaming && as_is_stream_axis(network->axes[i]);
        if (!range && (is_total || is_of_stream || i >= as_given_axis_count(network))) {
            continue;
        }
        if (!range) {
            return as_fail(error, AS_INVALID_ARGUMENT, network->axes[i], "the axis %s needs a range",
                           network->axes[i]);
        }
        AS_TRY(
            as_request_fault(as_json_need_integer(range, "min", 0, INT64_MAX, &ranges[i].low, error), error));
        AS_TRY(as_request_fault(as_json_need_integer(range, "max", 0, INT64_MAX, &ranges[i].high, error),
                                error));
        named |= 1u << i;
    }
    as_complete_stream_ranges(network, &named, ranges);
    if (network->is_ragged) {
        AS_TRY(as_complete_batch_ranges(network, named, ranges, error));
        named |= 1u << as_total_size_axis(network);
    }
    return as_default_data_ranges(network, named, ranges, error);
}

static as_status write_new_plan(as_query *query, const as_network *network) {
    const as_json *buckets = as_json_get(query->request, "buckets");
    as_interval ranges[AS_MAX_AXES] = {0};
    int32_t spec_count = as_json_is(buckets, AS_JSON_OBJECT) ? buckets->count : 0;
    as_buckets *specs = AS_NEW(&query->scratch, as_buckets, (size_t)spec_count);
    if (!specs) {
        return as_fail_memory(query->error);
    }
    AS_TRY(read_ranges(query, network, ranges));
    for (int32_t i = 0; i < spec_count; i++) {
        int64_t *bounds;
        AS_TRY(as_request_integers(query, &buckets->items[i], &bounds));
        specs[i] = (as_buckets){buckets->items[i].key, bounds, buckets->items[i].count};
    }
    as_plan *plan;
    AS_TRY(as_plan_new(network, ranges, specs, spec_count, &plan, query->error));
    as_status status = as_plan_write(plan, query->out->text, query->error);
    as_plan_free(plan);
    return status;
}

/* A range for the item count asks for a plan for batches. The network keeps its ragged form. */
static as_status plan_either_form(as_query *query, as_network *network) {
    if (!as_json_get(as_json_get(query->request, "ranges"), AS_ITEM_COUNT) ||
        as_network_find_axis(network, AS_ITEM_COUNT, NULL) != AS_NONE) {
        return write_new_plan(query, network);
    }
    AS_TRY(network->ragged ? AS_OK : as_network_make_ragged(network, &network->ragged, query->error));
    return write_new_plan(query, network->ragged);
}

static as_status read_precision(as_query *query, as_precision *out) {
    const as_json *name = as_json_get(query->request, "precision");
    *out = query->documents[0]->saved_options.precision;
    if (!as_json_is_absent(name) &&
        !(name->type == AS_JSON_STRING && as_precision_parse(name->string, out))) {
        return as_fail(query->error, AS_INVALID_ARGUMENT, "precision",
                       "the precision must be f32, tf32, f16 or bf16");
    }
    return AS_OK;
}

as_status as_query_model_info(as_query *query) {
    const as_document *document = query->documents[0];
    as_compile_options options = document->saved_options;
    AS_TRY(read_precision(query, &options.precision));
    as_model model = {.name = document->name};
    as_status status = as_onnx_read(document->data, document->data_bytes, NULL, &model, query->error);
    if (status == AS_OK) {
        as_json_open_object(query->out, NULL, AS_JSON_LINES);
        status = as_put_model_info(query->out, &model, options, false, query->error);
        as_json_close(query->out);
    }
    as_arena_release(&model.arena);
    return status;
}

static as_status plan_streaming_form(as_query *query, as_precision precision) {
    const as_document *model = query->documents[0];
    as_error *error = query->error;
    as_compile_options options = {.precision = precision};
    as_network *network;
    AS_TRY(
        as_request_fault(as_json_need_string(query->request, "stream", &options.stream_axis, error), error));
    AS_TRY(as_compile_onnx(model->data, model->data_bytes, model->name, NULL, &options, &network, error));
    as_status status = plan_either_form(query, network);
    as_network_free(network);
    return status;
}

as_status as_query_model_plan(as_query *query) {
    const as_document *model = query->documents[0];
    as_precision precision;
    AS_TRY(read_precision(query, &precision));
    if (!as_json_is_absent(as_json_get(query->request, "stream"))) {
        return plan_streaming_form(query, precision);
    }
    if (precision == model->network->precision) {
        return plan_either_form(query, model->network);
    }
    as_network *network;
    AS_TRY(as_document_compile(model, precision, &network, query->error));
    as_status status = plan_either_form(query, network);
    as_network_free(network);
    return status;
}
