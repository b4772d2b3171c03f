#include "native/onnxruntime/provider.h"

#include "core/base/text.h"
#include "native/onnxruntime/call.h"
#include "native/onnxruntime/claims.h"

typedef struct provider {
    OrtEp handle; /* first, so that it points to the whole */
    as_arena arena;
    as_provider_context context;
    as_claims claims;            /* in the graph that ONNX Runtime last asked about */
    bool is_first_of_main_graph; /* those claims are in the main graph, which has no fused node yet */
    bool has_fused_in_main_graph;
} provider;

typedef struct fused_node {
    OrtNodeComputeInfo handle; /* first, likewise */
    as_partition *partition;
} fused_node;

static const char *get_name(const OrtEp *handle) {
    (void)handle;
    return AS_PROVIDER_NAME;
}

/*
 * ONNX Runtime asks about subgraphs first. Those of an If must stay as they are, to be claimed with it. The
 * body of a Loop is a graph like any other.
 */
static as_status may_claim_in(provider *own, const OrtGraph *graph, bool *out, as_error *error) {
    const as_ort *ort = &own->context.ort;
    const OrtNode *parent;
    const char *op = NULL;
    AS_ORT_TRY(ort, Graph_GetParentNode(graph, &parent));
    if (parent) {
        AS_ORT_TRY(ort, Node_GetOperatorType(parent, &op));
    }
    own->is_first_of_main_graph = !parent && !own->has_fused_in_main_graph;
    *out = ort->version >= AS_ORT_FUSES_IN_MANY_GRAPHS ? !as_builder_knows_operator(op)
                                                       : own->is_first_of_main_graph;
    return AS_OK;
}

static as_status offer(provider *own, const OrtGraph *graph, OrtEpGraphSupportInfo *support,
                       as_error *error) {
    const as_ort *ort = &own->context.ort;
    bool may_claim;
    AS_TRY(may_claim_in(own, graph, &may_claim, error));
    if (!may_claim) {
        return AS_OK;
    }
    as_claims_release(&own->claims);
    AS_TRY(as_find_claims(&own->context, graph, &own->claims, error));
    const OrtNodeFusionOptions fusion = {.ort_version_supported = AS_OLDEST_ORT,
                                         .drop_constant_initializers = true};
    for (int32_t i = 0; i < own->claims.count; i++) {
        as_ort_nodes nodes = own->claims.items[i].nodes;
        AS_ORT_TRY(ort,
                   GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(support, nodes.items, nodes.count, &fusion));
    }
    return AS_OK;
}

static OrtStatus *get_capability(OrtEp *handle, const OrtGraph *graph, OrtEpGraphSupportInfo *support) {
    provider *own = (provider *)handle;
    as_error error;
    return as_to_ort_status(&own->context.ort, offer(own, graph, support, &error), &error);
}

/* Finds each port among the fused node's values. */
static as_status place_ports(const as_ort *ort, as_ort_infos values, as_partition_port *ports, int32_t count,
                             as_error *error) {
    for (as_partition_port *port = ports; port < ports + count; port++) {
        for (port->place = 0; port->place < values.count; port->place++) {
            const char *name;
            AS_ORT_TRY(ort, GetValueInfoName(values.items[port->place], &name));
            if (strcmp(name, port->name) == 0) {
                break;
            }
        }
        if (port->place == values.count) {
            return as_fail(error, AS_CONFLICT, port->name, "ONNX Runtime's fused node lacks \"%s\"",
                           port->name);
        }
    }
    return AS_OK;
}

/* The claim that the node was fused from is the one with its outputs. */
static as_status take_partition(provider *own, const OrtNode *node, as_partition **out, as_error *error) {
    const as_ort *ort = &own->context.ort;
    as_ort_infos inputs;
    as_ort_infos outputs;
    AS_ORT_LIST(ort, &own->claims.arena, Node_GetNumInputs, Node_GetInputs, node, inputs);
    AS_ORT_LIST(ort, &own->claims.arena, Node_GetNumOutputs, Node_GetOutputs, node, outputs);
    for (as_claim *claim = own->claims.items; claim < own->claims.items + own->claims.count; claim++) {
        as_partition *partition = claim->partition;
        if (partition && (size_t)partition->output_count == outputs.count &&
            place_ports(ort, outputs, partition->outputs, partition->output_count, NULL) == AS_OK) {
            as_ort_log(ort, ORT_LOGGING_LEVEL_INFO,
                       "runs %zu nodes on %s, as the partition that makes \"%s\"", claim->nodes.count,
                       as_device_name(own->context.device), partition->outputs->name);
            claim->partition = NULL;
            *out = partition;
            return place_ports(ort, inputs, partition->inputs, partition->input_count, error);
        }
    }
    return as_fail(error, AS_CONFLICT, "", "ONNX Runtime has fused other nodes than those that were claimed");
}

static OrtStatus *create_state(OrtNodeComputeInfo *handle, OrtNodeComputeContext *context, void **state) {
    (void)context;
    *state = ((fused_node *)handle)->partition;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *handle, void *state) {
    (void)handle, (void)state;
}

static OrtStatus *compute(OrtNodeComputeInfo *handle, void *state, OrtKernelContext *kernel) {
    (void)handle;
    as_partition *partition = state;
    as_error error;
    return as_to_ort_status(&partition->context->ort, as_partition_run(partition, kernel, &error), &error);
}

/* Notes the names in `known`, each between spaces. */
static void list_axes(const as_network *network, const char *(*name_of)(const as_network *, int32_t),
                      as_text *known) {
    const char *name;
    for (int32_t i = 0; (name = name_of(network, i)); i++) {
        as_text_print(known, "%s ", name);
    }
}

/* It is no error, since one set of options may serve several models. */
static void warn_of_unused_ranges(const provider *own) {
    const as_provider_options *options = &own->context.options;
    as_text known = {0};
    as_text_print(&known, " ");
    for (int32_t i = 0; i < own->claims.count; i++) {
        const as_network *network = own->claims.items[i].partition->forms->network;
        list_axes(network, as_network_axis_name, &known);
        list_axes(network, as_network_data_axis_name, &known);
    }
    for (int32_t i = 0; i < options->range_count && !known.failed; i++) {
        if (!as_has_word(known.data, options->ranges[i].axis)) {
            as_ort_log(&own->context.ort, ORT_LOGGING_LEVEL_WARNING,
                       "no partition has the axis \"%s\", so its range is not used. The axes are:%s",
                       options->ranges[i].axis, known.bytes > 1 ? known.data : " none");
        }
    }
    as_text_release(&known);
}

/* ONNX Runtime releases what `out` holds, whatever the status. */
static as_status compile_nodes(provider *own, const OrtNode **nodes, size_t count, OrtNodeComputeInfo **out,
                               as_error *error) {
    if (own->is_first_of_main_graph) {
        warn_of_unused_ranges(own);
    }
    for (size_t i = 0; i < count; i++) {
        fused_node *fused = calloc(1, sizeof *fused);
        if (!fused) {
            return as_fail_memory(error);
        }
        fused->handle = (OrtNodeComputeInfo){AS_OLDEST_ORT, create_state, compute, release_state};
        out[i] = &fused->handle;
        AS_TRY(take_partition(own, nodes[i], &fused->partition, error));
        AS_TRY(as_partition_prepare(fused->partition, error));
    }
    return AS_OK;
}

static OrtStatus *compile(OrtEp *handle, const OrtGraph **graphs, const OrtNode **nodes, size_t count,
                          OrtNodeComputeInfo **out, OrtNode **context_nodes) {
    (void)graphs, (void)context_nodes;
    provider *own = (provider *)handle;
    as_error error;
    as_status status = compile_nodes(own, nodes, count, out, &error);
    own->has_fused_in_main_graph |= own->is_first_of_main_graph;
    as_claims_release(&own->claims);
    return as_to_ort_status(&own->context.ort, status, &error);
}

static void release_fused_nodes(OrtEp *handle, OrtNodeComputeInfo **nodes, size_t count) {
    (void)handle;
    for (size_t i = 0; i < count; i++) {
        as_partition_destroy(((fused_node *)nodes[i])->partition);
        free(nodes[i]);
    }
}

static as_status open_device(provider *own, const OrtSessionOptions *session, as_error *error) {
    as_provider_context *context = &own->context;
    AS_TRY(as_read_provider_options(&context->ort, session, &own->arena, &context->options, error));
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = context->options.threads;
    options.package_folders = context->options.package_folders;
    return as_device_open(context->options.device, &options, &context->device, error);
}

as_status as_provider_create(const as_ort *ort, const OrtSessionOptions *options, OrtEp **out,
                             as_error *error) {
    provider *own = calloc(1, sizeof *own);
    if (!own) {
        return as_fail_memory(error);
    }
    own->handle = (OrtEp){.ort_version_supported = AS_OLDEST_ORT,
                          .GetName = get_name,
                          .GetCapability = get_capability,
                          .Compile = compile,
                          .ReleaseNodeComputeInfos = release_fused_nodes};
    own->context.ort = *ort;
    pthread_mutex_init(&own->context.gpu_turn, NULL);
    as_status status = open_device(own, options, error);
    if (status != AS_OK) {
        as_provider_destroy(&own->handle);
        return status;
    }
    *out = &own->handle;
    return AS_OK;
}

void as_provider_destroy(OrtEp *handle) {
    provider *own = (provider *)handle;
    as_claims_release(&own->claims);
    as_device_close(own->context.device);
    pthread_mutex_destroy(&own->context.gpu_turn);
    as_arena_release(&own->arena);
    free(own);
}
