#include "native/cli/run_files.h"

#include <string.h>

#include "anyshape/streaming.h"
#include "core/base/dtype.h"
#include "native/api/ports.h"
#include "native/model/input_values.h"
#include "native/model/npy.h"

static as_status refuse_name(const cli_call *work, const char *kind, const char *word, int32_t first,
                             int32_t end, as_error *error) {
    as_text names = {0};
    for (int32_t i = first; i < end; i++) {
        as_text_print(&names, "%s%s", i > first ? ", " : "", work->ports[i].name);
    }
    as_error_set(error, AS_INVALID_ARGUMENT, word, "\"%s\" is not NAME=FILE with an %s's name; there %s %s",
                 word, kind, end - first > 1 ? "are" : "is", names.data ? names.data : "none");
    as_text_release(&names);
    return AS_INVALID_ARGUMENT;
}

/* Names may hold any character, = too, so each is tried against the start of the word. */
static int32_t find_port(const cli_call *work, const char *word, int32_t first, int32_t end,
                         const char **path) {
    int32_t port = end - first == 1 && !strchr(word, '=') ? first : AS_NONE;
    *path = word;
    for (int32_t i = first; i < end; i++) {
        size_t bytes = strlen(work->ports[i].name);
        if (strncmp(word, work->ports[i].name, bytes) == 0 && word[bytes] == '=' && word + bytes >= *path) {
            port = i;
            *path = word + bytes + 1;
        }
    }
    return port;
}

/* A stream's state follows the inputs, where the outputs then replace it, and the outputs. */
static as_status describe_ports(const cli *context, const cli_call *work, const int64_t *axes,
                                as_error *error) {
    AS_TRY(as_network_ports(context->network, axes, work->ports, NULL, error));
    return as_network_ports(context->network, axes, NULL, work->ports + work->input_count, error);
}

static as_status add_item(cli *context, cli_job *all, as_error *error) {
    if (all->count == AS_MAX_ITEMS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "--many", "a batch may have at most %d items", AS_MAX_ITEMS);
    }
    int32_t states = context->network->streaming != NULL;
    cli_call work = {.input_count = context->network->input_count - states};
    work.count = work.input_count + context->network->output_count - states;
    work.ports = AS_NEW(&context->arena, as_port, (size_t)work.count + 1);
    work.paths = (const char **)as_arena_allocate(&context->arena, (size_t)work.count, sizeof(char *));
    work.host = (void **)as_arena_allocate(&context->arena, (size_t)work.count, sizeof(void *));
    work.pointers = (void **)as_arena_allocate(&context->arena, (size_t)work.count, sizeof(void *));
    if (!work.ports || !work.paths || !work.host || !work.pointers) {
        return as_fail_memory(error);
    }
    all->items[all->count++] = work;
    return describe_ports(context, &work, NULL, error);
}

/* The items that have a file for this port, which are the first ones. */
static int32_t count_files(const cli_job *all, int32_t port) {
    int32_t count = 0;
    while (count < all->count && all->items[count].paths[port]) {
        count++;
    }
    return count;
}

/* In a batch, the n-th file of each name is the n-th item's. */
static as_status match_paths(cli *context, cli_job *all, const char *option, int32_t first, int32_t end,
                             as_error *error) {
    const char *word;
    for (int32_t given = 0; (word = cli_value(context, option, given)); given++) {
        const char *path;
        int32_t port = find_port(all->items, word, first, end, &path);
        if (port == AS_NONE) {
            return refuse_name(all->items, option + 2, word, first, end, error);
        }
        int32_t item = count_files(all, port);
        if (item > 0 && !all->is_batch) {
            return cli_misuse(context, error, word, "\"%s\" is given twice; for a batch of items, add --many",
                              all->items->ports[port].name);
        }
        AS_TRY(item == all->count ? add_item(context, all, error) : AS_OK);
        all->items[item].paths[port] = path;
    }
    return AS_OK;
}

/* One file of an input serves all items. */
static as_status complete_paths(cli *context, cli_job *all, as_error *error) {
    const cli_call *first = all->items;
    for (int32_t port = 0; port < first->count; port++) {
        int32_t count = count_files(all, port);
        bool is_input = port < first->input_count;
        if (count > is_input && count < all->count) {
            return cli_misuse(context, error, first->ports[port].name,
                              "there are %d items, and \"%s\" has files for %d; give one for each%s",
                              all->count, first->ports[port].name, count, is_input ? ", or one for all" : "");
        }
        for (int32_t i = count; is_input && i < all->count; i++) {
            all->items[i].paths[port] = first->paths[port];
        }
    }
    return AS_OK;
}

/* A later item's result would replace an earlier one's. */
static as_status refuse_shared_files(cli *context, const cli_job *all, as_error *error) {
    const cli_call *items = all->items;
    for (int32_t port = items->input_count; port < items->count; port++) {
        for (int32_t i = count_files(all, port) - 1; i > 0; i--) {
            for (int32_t earlier = 0; earlier < i; earlier++) {
                if (strcmp(items[i].paths[port], items[earlier].paths[port]) == 0) {
                    return cli_misuse(context, error, "--output", "items %d and %d would both write %s",
                                      earlier, i, items[i].paths[port]);
                }
            }
        }
    }
    return AS_OK;
}

static as_status read_inputs(cli *context, cli_call *work, as_error *error) {
    for (int32_t i = 0; i < work->input_count; i++) {
        as_port *port = &work->ports[i];
        if (!work->paths[i]) {
            return cli_misuse(context, error, port->name,
                              "the input \"%s\" needs a file: --input %s=FILE.npy", port->name, port->name);
        }
        as_npy array;
        AS_TRY(as_npy_read(work->paths[i], port->dtype, &array, error));
        work->host[i] = array.data;
        as_take_steering_axes(context->network, i, array.data,
                              (int64_t)(array.bytes / as_dtype_bytes(array.dtype)), work->axes);
        port->rank = array.rank;
        memcpy(port->dims, array.dims, sizeof port->dims);
    }
    if (context->network->streaming) { /* The ports are those of a stream that ends with its first push. */
        work->axes[context->network->axis_count - 1] = true;
        AS_TRY(as_streaming_find_axes(context->network, work->ports, work->axes, error));
        return describe_ports(context, work, work->axes, error);
    }
    AS_TRY(as_network_find_axes(context->network, work->ports, work->axes, error));
    return as_network_ports(context->network, work->axes, work->ports, NULL, error);
}

as_status cli_read_job(cli *context, cli_job *all, as_error *error) {
    AS_TRY(add_item(context, all, error));
    AS_TRY(match_paths(context, all, "--input", 0, all->items->input_count, error));
    AS_TRY(match_paths(context, all, "--output", all->items->input_count, all->items->count, error));
    AS_TRY(complete_paths(context, all, error));
    AS_TRY(refuse_shared_files(context, all, error));
    for (int32_t i = 0; i < all->count; i++) {
        AS_TRY(as_name_item(all->is_batch ? i : AS_NONE, read_inputs(context, &all->items[i], error), error));
    }
    return AS_OK;
}
