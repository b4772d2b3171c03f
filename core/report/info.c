#include "core/report/info.h"

#include "core/base/dtype.h"
#include "core/import/scope.h"
#include "core/network/stages.h"
#include "core/report/formula.h"
#include "core/report/rule_words.h"
#include "core/report/streams.h"

static void open_port(as_json_writer *out, const char *name, const char *dtype) {
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    as_json_put_string(out, "name", name);
    as_json_put_string(out, "dtype", dtype);
    as_json_open_array(out, "dims", AS_JSON_INLINE);
}

static void close_port(as_json_writer *out) {
    as_json_close(out);
    as_json_close(out);
}

static void put_length(as_json_writer *out, const as_network *network, as_expr length) {
    int64_t fixed;
    if (as_expr_is_constant(&network->exprs, length, &fixed)) {
        as_json_put_integer(out, NULL, fixed);
        return;
    }
    as_text formula = {0};
    as_print_formula(network, length, &formula);
    as_json_put_string(out, NULL, formula.data);
    out->text->failed |= formula.failed;
    as_text_release(&formula);
}

static void put_ports(as_json_writer *out, const char *key, const as_network *network, const int32_t *ports,
                      int32_t count) {
    as_json_open_array(out, key, AS_JSON_LINES);
    for (int32_t i = 0; i < count; i++) {
        const as_tensor *tensor = &network->tensors[ports[i]];
        open_port(out, tensor->name, as_dtype_name(tensor->dtype));
        for (int32_t d = 0; d < tensor->rank; d++) {
            put_length(out, network, tensor->dims[d]);
        }
        close_port(out);
    }
    as_json_close(out);
}

static void put_axes(as_json_writer *out, const as_network *network) {
    as_json_open_array(out, "axes", AS_JSON_LINES);
    for (int32_t i = 0; i < network->axis_count; i++) {
        const as_axis_source *source = &network->axis_sources[i];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", network->axes[i]);
        if (source->is_element) {
            as_json_put_string(out, "input", network->tensors[network->inputs[source->input]].name);
            as_json_put_integer(out, "element", source->element);
        }
        if (i >= as_given_axis_count(network)) {
            as_json_put_boolean(out, "from_data", true);
        }
        as_json_close(out);
    }
    as_json_close(out);
}

void as_put_stage(as_json_writer *out, const as_network *network, int32_t index) {
    const as_stage *stage = &network->stages[index];
    bool is_last = index == as_last_stage(network);
    as_json_put_integer(out, "first_layer", stage->first);
    as_json_put_integer(out, "layer_count", stage->end - stage->first);
    as_json_put_strings(out, "reads", network->axes + stage->axis_count,
                        is_last ? 0 : stage[1].axis_count - stage->axis_count);
    as_json_put_string(out, "read_at", is_last ? NULL : network->tensors[stage->sizes].name);
}

static as_status put_variant(as_json_writer *out, const as_network *network, as_error *error) {
    put_ports(out, "outputs", network, network->outputs, network->output_count);
    AS_TRY(as_put_rules(out, "rules", network, error));
    if (network->stage_count > 1) {
        as_json_open_array(out, "stages", AS_JSON_LINES);
        for (int32_t i = 0; i < network->stage_count; i++) {
            as_json_open_object(out, NULL, AS_JSON_INLINE);
            as_put_stage(out, network, i);
            as_json_close(out);
        }
        as_json_close(out);
    }
    as_json_open_array(out, "layers", AS_JSON_LINES);
    for (const as_layer *layer = network->layers; layer && layer < network->layers + network->layer_count;
         layer++) {
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", layer->name);
        as_json_put_string(out, "op", layer->op->name);
        as_json_put_string(out, "fused", layer->fused);
        as_json_close(out);
    }
    as_json_close(out);
    return AS_OK;
}

static as_status put_network(as_json_writer *out, const as_network *first, as_error *error) {
    put_axes(out, first);
    put_ports(out, "inputs", first, first->inputs, first->input_count);
    AS_TRY(put_variant(out, first, error));
    as_json_open_array(out, "other_variants", AS_JSON_LINES);
    for (const as_network *variant = first->next_variant; variant; variant = variant->next_variant) {
        as_json_open_object(out, NULL, AS_JSON_LINES);
        AS_TRY(put_variant(out, variant, error));
        as_json_close(out);
    }
    as_json_close(out);
    return AS_OK;
}

static void put_declared_input(as_json_writer *out, const as_model_input *input, as_precision precision) {
    as_dtype dtype = as_dtype_is_float(input->dtype) ? as_precision_dtype(precision) : input->dtype;
    open_port(out, input->name, input->refusal ? NULL : as_dtype_name(dtype));
    for (int32_t d = 0; d < input->rank; d++) {
        if (input->axes[d]) {
            as_json_put_string(out, NULL, *input->axes[d] ? input->axes[d] : "?");
        } else {
            as_json_put_integer(out, NULL, input->lengths[d]);
        }
    }
    close_port(out);
}

/* As the file has them, without those that a constant stands in for. */
static as_status put_declared_inputs(as_json_writer *out, const as_model_graph *graph, as_precision precision,
                                     as_error *error) {
    as_ir faults = {0};
    as_scope scope;
    as_scope_open(&faults, &scope, graph, NULL);
    as_json_open_array(out, "inputs", AS_JSON_LINES);
    for (int32_t i = 0; i < graph->input_count && !as_failed(&faults); i++) {
        if (!as_scope_find(&scope, graph->inputs[i].name)->literal) {
            put_declared_input(out, &graph->inputs[i], precision);
        }
    }
    as_json_close(out);
    as_scope_close(&scope);
    return as_ir_report(&faults, error);
}

static void put_refusal(as_json_writer *out, const char *op, const char *node, const char *reason) {
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    as_json_put_string(out, "op", op);
    as_json_put_string(out, "node", node);
    as_json_put_string(out, "reason", *reason ? reason : "anyshape lacks this operator");
    as_json_close(out);
}

void as_put_refusals(as_json_writer *out, const as_refusals *refusals, const as_error *fault) {
    as_json_open_array(out, "unsupported", AS_JSON_LINES);
    for (int32_t i = 0; i < refusals->count; i++) {
        put_refusal(out, refusals->items[i].op, refusals->items[i].name, refusals->items[i].reason);
    }
    if (refusals->count == 0 && fault->status == AS_UNSUPPORTED) {
        put_refusal(out, NULL, fault->path, fault->message);
    }
    as_json_close(out);
}

static as_status put_info(as_json_writer *out, const as_model *model, const as_compile_options *options,
                          const as_network *network, const as_error *fault, bool with_streams,
                          as_error *error) {
    as_json_put_string(out, "name", model->name);
    as_json_put_string(out, "precision", as_precision_name(options->precision));
    AS_TRY(network ? put_network(out, network, error)
                   : put_declared_inputs(out, &model->graph, options->precision, error));
    AS_TRY(network && with_streams ? as_put_streams(out, model, *options, network, error) : AS_OK);
    as_put_refusals(out, options->refusals, fault);
    return as_json_finish(out, "the answer", error);
}

as_status as_put_model_info(as_json_writer *out, const as_model *model, as_compile_options options,
                            bool with_streams, as_error *error) {
    as_refusals refusals = {0};
    options.refusals = &refusals;
    as_network *network;
    as_error fault;
    as_status compiled = as_compile_model(model, &options, &network, &fault);
    fault.status = compiled;
    as_status status = AS_OK;
    if (compiled == AS_OK || compiled == AS_UNSUPPORTED) {
        status = put_info(out, model, &options, network, &fault, with_streams, error);
    }
    as_network_free(network);
    as_arena_release(&refusals.arena);
    return status != AS_OK || compiled == AS_OK ? status
                                                : as_fail(error, compiled, fault.path, "%s", fault.message);
}
