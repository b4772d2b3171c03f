#include "native/onnxruntime/partition.h"

#include "core/base/hash.h"

enum {
    MAX_FORMS = 16 /* unless more are in use */
};

/* How closely a further form is made for a call, in the order in which they are tried. */
typedef enum fit {
    LOOSE,  /* as declared where the call agrees with that, and else free. A length of 1 is fixed. */
    PINNED, /* the same, and steering inputs are constants, so that they may be negative */
    EXACT,  /* those constants, and the call's own lengths */
    FIT_COUNT
} fit;

as_status as_partition_create(as_provider_context *context, as_partition **out, as_error *error) {
    as_partition *partition = calloc(1, sizeof *partition);
    if (!partition) {
        return as_fail_memory(error);
    }
    partition->context = context;
    pthread_mutex_init(&partition->lock, NULL);
    as_status status = as_builder_create("partition", &partition->builder, error);
    if (status != AS_OK) {
        as_partition_destroy(partition);
        return status;
    }
    *out = partition;
    return AS_OK;
}

static void remove_form(as_form **link) {
    as_form *form = *link;
    *link = form->next;
    as_form_destroy(form);
}

void as_partition_destroy(as_partition *partition) {
    if (!partition) {
        return;
    }
    while (partition->forms) {
        remove_form(&partition->forms);
    }
    as_builder_destroy(partition->builder);
    as_arena_release(&partition->arena);
    pthread_mutex_destroy(&partition->lock);
    free(partition);
}

/* The first form stays. Of the others, that which has been idle for longest goes. */
static void make_room_for_form(as_partition *partition) {
    as_form **oldest = NULL;
    int32_t count = 0;
    for (as_form **link = &partition->forms; *link; link = &(*link)->next) {
        bool may_go = count++ > 0 && (*link)->user_count == 0;
        oldest = may_go && (!oldest || (*link)->last_use < (*oldest)->last_use) ? link : oldest;
    }
    if (count >= MAX_FORMS && oldest) {
        remove_form(oldest);
    }
}

static void note_steering_inputs(as_partition *partition, const as_form *form) {
    for (int32_t axis = 0; form->network && axis < as_network_axis_count(form->network); axis++) {
        int32_t input;
        if (as_network_axis_element(form->network, axis, &input, NULL)) {
            partition->inputs[form->places[input]].steers = true;
        }
    }
}

static as_status find_or_add_form(as_partition *partition, const as_form_input *inputs, as_form **out,
                                  as_error *error) {
    uint64_t key = as_form_key(inputs, partition->input_count);
    for (*out = partition->forms; *out; *out = (*out)->next) {
        if ((*out)->key == key) {
            return AS_OK;
        }
    }
    AS_TRY(as_form_create(partition->builder, inputs, partition->input_count,
                          partition->context->options.precision, out, error));
    note_steering_inputs(partition, *out);
    make_room_for_form(partition);
    as_form **end = &partition->forms;
    while (*end) {
        end = &(*end)->next;
    }
    *end = *out;
    return AS_OK;
}

static as_ort_shape free_shape(int32_t rank) {
    as_ort_shape shape = {.rank = rank};
    for (int32_t d = 0; d < rank; d++) {
        shape.dims[d].axis = "";
    }
    return shape;
}

as_status as_partition_compile(as_partition *partition, int32_t guessed_rank, as_error *error) {
    as_form_input *inputs = AS_NEW(&partition->arena, as_form_input, (size_t)partition->input_count);
    if (!inputs) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < partition->input_count; i++) {
        const as_ort_shape *declared = &partition->inputs[i].declared;
        inputs[i].shape = declared->rank == AS_UNKNOWN_RANK ? free_shape(guessed_rank) : *declared;
    }
    as_form *form;
    AS_TRY(find_or_add_form(partition, inputs, &form, error));
    if (form->network) {
        return AS_OK;
    }
    *error = form->refusal;
    remove_form(&partition->forms);
    return error->status;
}

/* False if it must wait for a call's axes. */
static bool seek_plan(const as_partition *partition, as_form *form, const int64_t *axes) {
    const as_plan_request request = {form->network, as_hash_word(partition->hash, form->key),
                                     partition->budget_share, axes};
    form->has_sought_plan = form->has_sought_plan || as_find_plan(partition->context, &request, &form->plan);
    return form->has_sought_plan;
}

bool as_partition_lacks_ranks(const as_partition *partition) {
    for (int32_t i = 0; i < partition->input_count; i++) {
        if (partition->inputs[i].declared.rank == AS_UNKNOWN_RANK) {
            return true;
        }
    }
    return false;
}

as_status as_partition_prepare(as_partition *partition, as_error *error) {
    if (as_partition_lacks_ranks(partition) || !seek_plan(partition, partition->forms, NULL)) {
        return AS_OK;
    }
    as_lane *lane;
    AS_TRY(as_form_take_lane(partition->forms, partition->context, &lane, error));
    as_form_give_back(lane);
    return AS_OK;
}

/* The length that the call gives the first dimension of that name. */
static int64_t length_of_axis(const as_partition *partition, const as_host_tensor *call, const char *axis) {
    for (int32_t i = 0; i < partition->input_count; i++) {
        const as_ort_shape *declared = &partition->inputs[i].declared;
        for (int32_t d = 0; declared->rank == call[i].port.rank && d < declared->rank; d++) {
            if (declared->dims[d].axis && strcmp(declared->dims[d].axis, axis) == 0) {
                return call[i].port.dims[d];
            }
        }
    }
    return AS_ANY;
}

static as_form_input fit_input(const as_partition *partition, const as_host_tensor *call, int32_t index,
                               fit how) {
    const as_partition_port *input = &partition->inputs[index];
    const as_port *given = &call[index].port;
    as_form_input fitted = {free_shape(given->rank), how != LOOSE && input->steers ? &call[index] : NULL};
    for (int32_t d = 0; d < given->rank; d++) {
        int64_t length = given->dims[d];
        const as_dimension *declared = input->declared.rank == given->rank ? &input->declared.dims[d] : NULL;
        if (how == EXACT || fitted.pin || length == 1) {
            fitted.shape.dims[d] = (as_dimension){.length = length};
        } else if (declared && length == (declared->axis ? length_of_axis(partition, call, declared->axis)
                                                         : declared->length)) {
            fitted.shape.dims[d] = *declared;
        }
    }
    return fitted;
}

/* If all fits fail, the error is that of the loosest, which can name the nearest sizes that work. */
static as_status fit_form(as_partition *partition, const as_host_tensor *call, as_form_input *inputs,
                          int64_t *axes, as_form **out, as_error *error) {
    for (fit how = LOOSE; how < FIT_COUNT; how++) {
        for (int32_t i = 0; i < partition->input_count; i++) {
            inputs[i] = fit_input(partition, call, i, how);
        }
        AS_TRY(find_or_add_form(partition, inputs, out, error));
        (*out)->last_use = partition->call_count;
        /* A form for one size may never serve again, so it is not worth tuning. */
        (*out)->has_sought_plan |= how != LOOSE;
        if (as_form_find_axes(*out, call, axes, how == LOOSE ? error : NULL) == AS_OK) {
            as_ort_log(&partition->context->ort, ORT_LOGGING_LEVEL_INFO,
                       "compiled the partition that makes \"%s\" again, for a call's shapes",
                       partition->outputs->name);
            return AS_OK;
        }
    }
    return error->status;
}

static as_status find_form(as_partition *partition, const as_host_tensor *call, int64_t *axes, as_form **out,
                           as_error *error) {
    for (*out = partition->forms; *out; *out = (*out)->next) {
        if (as_form_find_axes(*out, call, axes, NULL) == AS_OK) {
            return AS_OK;
        }
    }
    as_form_input *inputs = calloc((size_t)partition->input_count + 1, sizeof *inputs);
    as_status status = inputs ? fit_form(partition, call, inputs, axes, out, error) : as_fail_memory(error);
    free(inputs);
    return status;
}

static as_status take_lane(as_partition *partition, const as_host_tensor *inputs, as_lane **out,
                           as_error *error) {
    as_form *form;
    int64_t axes[AS_MOST_AXES] = {0};
    partition->call_count++;
    AS_TRY(find_form(partition, inputs, axes, &form, error));
    seek_plan(partition, form, axes);
    AS_TRY(as_form_take_lane(form, partition->context, out, error));
    memcpy((*out)->axes, axes, sizeof axes);
    form->user_count++;
    form->last_use = partition->call_count;
    return AS_OK;
}

as_status as_partition_take_lane(as_partition *partition, const as_host_tensor *inputs, as_lane **out,
                                 as_error *error) {
    pthread_mutex_lock(&partition->lock);
    as_status status = take_lane(partition, inputs, out, error);
    pthread_mutex_unlock(&partition->lock);
    return status;
}

void as_partition_give_back(as_partition *partition, as_lane *lane) {
    pthread_mutex_lock(&partition->lock);
    lane->form->user_count--;
    as_form_give_back(lane);
    pthread_mutex_unlock(&partition->lock);
}
