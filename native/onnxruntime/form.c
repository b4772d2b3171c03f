#include "native/onnxruntime/form.h"

#include "core/base/dtype.h"
#include "core/base/hash.h"

uint64_t as_form_key(const as_form_input *inputs, int32_t count) {
    uint64_t key = 0;
    for (const as_form_input *input = inputs; input < inputs + count; input++) {
        key = as_hash_word(key, (uint64_t)input->shape.rank);
        for (int32_t d = 0; d < input->shape.rank; d++) {
            as_dimension dimension = input->shape.dims[d];
            key = dimension.axis ? as_hash_string(key, dimension.axis)
                                 : as_hash_word(key, ~(uint64_t)dimension.length);
        }
        key = input->pin ? as_hash_bytes(key, input->pin->data, input->pin->port.bytes) : key;
    }
    return key;
}

static as_status keep_pin(as_form *form, int32_t place, const as_host_tensor *pin, as_input_value *out,
                          as_error *error) {
    const as_port *port = &pin->port;
    const void *data = as_arena_string(&form->arena, pin->data, port->bytes);
    form->pins[place] = (as_host_tensor){*port, data};
    *out = (as_input_value){.name = port->name, .dtype = port->dtype, .rank = port->rank, .data = data};
    memcpy(out->dims, port->dims, sizeof out->dims);
    return data ? AS_OK : as_fail_memory(error);
}

static as_status compile(as_form *form, as_builder *builder, const as_form_input *inputs, int32_t count,
                         as_precision precision, as_error *error) {
    as_input_value *pins = AS_NEW(&form->arena, as_input_value, (size_t)count);
    form->pins = AS_NEW(&form->arena, as_host_tensor, (size_t)count);
    form->places = AS_NEW(&form->arena, int32_t, (size_t)count);
    form->ports = AS_NEW(&form->arena, as_port, (size_t)count);
    if (!pins || !form->pins || !form->places || !form->ports) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < count; i++) {
        AS_TRY(as_builder_reshape_input(builder, i, inputs[i].shape.dims, inputs[i].shape.rank, error));
        if (inputs[i].pin) {
            AS_TRY(keep_pin(form, i, inputs[i].pin, &pins[form->pin_count++], error));
        } else {
            form->places[form->input_count++] = i;
        }
    }
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = precision;
    options.drops_model = true;
    options.pins = pins;
    options.pin_count = form->pin_count;
    return as_network_from_builder(builder, &options, &form->network, error);
}

as_status as_form_create(as_builder *builder, const as_form_input *inputs, int32_t count,
                         as_precision precision, as_form **out, as_error *error) {
    as_form *form = calloc(1, sizeof *form);
    if (!form) {
        return as_fail_memory(error);
    }
    form->key = as_form_key(inputs, count);
    if (compile(form, builder, inputs, count, precision, &form->refusal) == AS_OUT_OF_MEMORY) {
        as_form_destroy(form);
        return as_fail_memory(error);
    }
    *out = form;
    return AS_OK;
}

void as_form_destroy(as_form *form) {
    for (as_lane *lane = form->idle; lane; lane = lane->next) {
        as_session_destroy(lane->session);
    }
    as_plan_destroy(form->plan);
    as_network_destroy(form->network);
    as_arena_release(&form->arena);
    free(form);
}

static bool are_equal(const as_host_tensor *a, const as_host_tensor *b) {
    return a->port.rank == b->port.rank &&
           memcmp(a->port.dims, b->port.dims, (size_t)a->port.rank * sizeof *a->port.dims) == 0 &&
           (a->port.bytes == 0 || memcmp(a->data, b->data, a->port.bytes) == 0);
}

/* An element past the end is 0, and its input is then refused for its shape. */
static int64_t integer_at(const as_host_tensor *tensor, int32_t index) {
    if ((size_t)index >= tensor->port.bytes / as_dtype_bytes(tensor->port.dtype)) {
        return 0;
    }
    return as_integer_load(tensor->data, tensor->port.dtype, index);
}

as_status as_form_find_axes(as_form *form, const as_host_tensor *inputs, int64_t axes[AS_MOST_AXES],
                            as_error *error) {
    if (!form->network) {
        return as_fail(error, AS_INVALID_SIZE, form->refusal.path, "%s", form->refusal.message);
    }
    for (int32_t i = 0; i < form->input_count + form->pin_count; i++) {
        if (form->pins[i].data && !are_equal(&form->pins[i], &inputs[i])) {
            return as_fail(error, AS_INVALID_SIZE, inputs[i].port.name, "a pinned input has another value");
        }
    }
    for (int32_t i = 0; i < form->input_count; i++) {
        form->ports[i] = inputs[form->places[i]].port;
    }
    for (int32_t axis = 0; axis < as_network_axis_count(form->network); axis++) {
        int32_t input;
        int32_t element;
        if (as_network_axis_element(form->network, axis, &input, &element)) {
            axes[axis] = integer_at(&inputs[form->places[input]], element);
        }
    }
    return as_network_find_axes(form->network, form->ports, axes, error);
}

static as_status create_session(as_form *form, const as_provider_context *context, as_session **out,
                                as_error *error) {
    if (form->plan &&
        as_session_create(form->network, context->device, form->plan, NULL, out, error) == AS_OK) {
        return AS_OK;
    }
    if (form->plan) {
        as_ort_log(&context->ort, ORT_LOGGING_LEVEL_WARNING, "runs a partition without its plan: %s",
                   error->message);
        as_plan_destroy(form->plan);
        form->plan = NULL;
    }
    return as_session_create(form->network, context->device, NULL, NULL, out, error);
}

as_status as_form_take_lane(as_form *form, const as_provider_context *context, as_lane **out,
                            as_error *error) {
    if (form->idle) {
        *out = form->idle;
        form->idle = form->idle->next;
        return AS_OK;
    }
    as_session *session;
    AS_TRY(create_session(form, context, &session, error));
    as_lane *lane = AS_NEW(&form->arena, as_lane, 1);
    if (!lane) {
        as_session_destroy(session);
        return as_fail_memory(error);
    }
    *lane = (as_lane){.form = form, .session = session};
    *out = lane;
    return AS_OK;
}

void as_form_give_back(as_lane *lane) {
    lane->next = lane->form->idle;
    lane->form->idle = lane;
}
