/* The items of a batch run at once, so none may write what another reads or writes. */
#include <stdlib.h>

#include "native/runtime/session/batch.h"

/* An output whose size is not known yet has no pointer, and so no span. */
static int32_t list_spans(const as_item_queue *queue) {
    int32_t count = 0;
    for (int32_t item = 0; item < queue->count; item++) {
        const as_call_ports ports = as_ports_of_item(&queue->items[item]);
        for (int32_t port = 0; port < as_first_size_input(ports.network); port++) {
            uint64_t start = ports.pointers[port];
            uint64_t bytes = start ? as_port_bytes(&ports, port) : 0;
            if (bytes > 0) {
                queue->spans[count++] = (as_item_span){start, start + bytes, item, port};
            }
        }
    }
    return count;
}

static int by_start(const void *left, const void *right) {
    const as_item_span *a = left;
    const as_item_span *b = right;
    return a->start != b->start ? (a->start > b->start ? 1 : -1) : a->item - b->item;
}

static as_status refuse(const as_item_queue *queue, const as_item_span *output, const as_item_span *other,
                        as_error *error) {
    const as_queued_item *item = &queue->items[output->item];
    const char *name = as_port_tensor(item->variant, output->port)->name;
    as_status status =
        as_fail(error, AS_INVALID_ARGUMENT, name, "the output \"%s\" overlaps \"%s\" of item %d", name,
                as_port_tensor(item->variant, other->port)->name, other->item);
    return as_blame_item(item, status, error);
}

as_status as_check_items_apart(const as_item_queue *queue, as_error *error) {
    if (queue->count < 2) {
        return AS_OK;
    }
    int32_t count = list_spans(queue);
    qsort(queue->spans, (size_t)count, sizeof *queue->spans, by_start);
    /* Among the spans so far, those that end last. */
    as_item_span any = {0};
    as_item_span output = {0};
    for (const as_item_span *span = queue->spans; span < queue->spans + count; span++) {
        bool is_output = span->port >= queue->items[span->item].variant->input_count;
        if (is_output && span->start < any.end) {
            return refuse(queue, span, &any, error);
        }
        if (span->start < output.end) {
            return refuse(queue, &output, span, error);
        }
        any = span->end > any.end ? *span : any;
        output = is_output ? *span : output;
    }
    return AS_OK;
}
