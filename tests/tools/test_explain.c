/* `explain`, from a plan's text alone, against what a real session asks of its device. */
#include "core/dispatch/dispatch.h"
#include "core/report/report.h"
#include "tests/runtime/fixture.h"
#include "tests/tools/seeded_plan.h"

enum {
    MAX_NODES = 32,
    MAX_NAMES = 4096,
    BUFFER_BYTES = 1 << 20
};

typedef struct seen_graph {
    as_device_graph *handle;
    as_launch launches[MAX_NODES];
    int32_t count;
} seen_graph;

/* What a module or a kernel is. */
typedef struct seen_name {
    const void *handle;
    const char *entry;
    as_variant variant;
} seen_name;

static const as_device_ops *real;
static seen_name names[MAX_NAMES];
static int32_t name_count;
static seen_graph graphs[AS_DEFAULT_MAX_GRAPHS];
static int32_t graph_count;
static struct {
    seen_graph ran;
    uint32_t updated_nodes; /* a bit for each */
} last_call;

static seen_name *name_of(const void *handle) {
    int32_t i = 0;
    while (i < name_count && names[i].handle != handle) {
        i++;
    }
    CHECK(i < MAX_NAMES);
    name_count += i == name_count;
    names[i].handle = handle;
    return &names[i];
}

static seen_graph *graph_of(const as_device_graph *handle) {
    int32_t i = graph_count - 1;
    while (i > 0 && graphs[i].handle != handle) {
        i--;
    }
    return &graphs[i];
}

static void see_load(as_device *device, as_module_request *requests, size_t count) {
    real->load(device, requests, count);
    for (size_t i = 0; i < count; i++) {
        name_of(requests[i].module)->variant = requests[i].variant ? *requests[i].variant : (as_variant){0};
    }
}

static as_status see_kernel(as_device *device, as_module *module, const char *entry, as_kernel **out,
                            as_error *error) {
    AS_TRY(real->kernel(device, module, entry, out, error));
    as_variant variant = name_of(module)->variant;
    *name_of(*out) = (seen_name){*out, entry, variant};
    return AS_OK;
}

static as_status see_create(as_device *device, const as_launch *launches, int32_t count, const as_edge *edges,
                            int32_t edge_count, as_device_graph **out, as_error *error) {
    AS_TRY(real->graph_create(device, launches, count, edges, edge_count, out, error));
    CHECK(graph_count < AS_DEFAULT_MAX_GRAPHS && count <= MAX_NODES);
    graphs[graph_count] = (seen_graph){.handle = *out, .count = count};
    memcpy(graphs[graph_count++].launches, launches, (size_t)count * sizeof *launches);
    return AS_OK;
}

static as_status see_update(as_device *device, as_device_graph *graph, int32_t node, const as_launch *launch,
                            as_error *error) {
    graph_of(graph)->launches[node] = *launch;
    last_call.updated_nodes |= 1u << node;
    return real->graph_update(device, graph, node, launch, error);
}

static as_status see_replay(as_device *device, as_device_graph *graph, as_stream stream, as_error *error) {
    last_call.ran = *graph_of(graph);
    return real->graph_replay(device, graph, stream, error);
}

static as_device *watched_device(void) {
    static as_device_ops ops;
    as_device *device = test_device();
    real = device->ops;
    ops = *real;
    ops.load = see_load;
    ops.kernel = see_kernel;
    ops.graph_create = see_create;
    ops.graph_update = see_update;
    ops.graph_replay = see_replay;
    device->ops = &ops;
    return device;
}

static int64_t integer(const as_json *object, const char *key) {
    return as_json_get(object, key)->integer;
}

static const char *string(const as_json *object, const char *key) {
    return as_json_get(object, key)->string;
}

static void check_launches(const as_json *answer) {
    const as_json *layers = as_json_get(answer, "layers");
    int32_t node = layers->count > 1 && last_call.ran.count > 0;
    for (int32_t i = 0; i < layers->count; i++) {
        const as_json *launches = as_json_get(&layers->items[i], "launches");
        for (int32_t k = 0; k < launches->count; k++, node++) {
            const as_json *said = &launches->items[k];
            const as_launch *made = &last_call.ran.launches[node];
            const seen_name *name = name_of(made->kernel);
            char variant[256];
            CHECK(node < last_call.ran.count);
            as_choice_describe(&(as_choice){name->variant, {AS_MAX_GRID, 1}, 0}, variant, sizeof variant);
            CHECK_CONTAINS(string(&layers->items[i], "label"), variant);
            CHECK_TEXT(string(said, "kernel"), name->entry);
            CHECK_INT(integer(said, "node"), node);
            CHECK_INT(integer(said, "grid"), made->grid);
            CHECK_INT(integer(said, "threads"), made->threads);
            CHECK_INT(integer(said, "shared_bytes"), made->shared_bytes);
        }
    }
    CHECK_INT(node, last_call.ran.count);
    CHECK_INT(integer(answer, "node_count"), node);
}

typedef struct subject {
    as_device *device;
    as_network *network;
    as_plan *plan;
    as_document *document;
    void *buffers[3];
} subject;

static const as_json *explain(as_arena *arena, const subject *s, int64_t calls[2][3]) {
    as_text request = {0};
    as_text answer = {0};
    as_json_writer writer = {.text = &request};
    const as_json *root;
    as_json_open_object(&writer, NULL, AS_JSON_INLINE);
    as_json_put_string(&writer, "query", "explain");
    for (int call = 0; call < 2; call++) {
        as_json_open_object(&writer, call ? "sizes" : "from", AS_JSON_INLINE);
        for (int32_t i = 0; i < s->network->axis_count; i++) {
            as_json_put_integer(&writer, s->network->axes[i], calls[call][i]);
        }
        as_json_close(&writer);
    }
    as_json_close(&writer);
    check_context("%s", request.data);
    CHECK_OK(as_report(request.data, request.bytes, &s->document, 1, &answer, &test_error));
    CHECK_OK(as_json_parse(arena, answer.data, answer.bytes, &root, &test_error));
    as_text_release(&request);
    as_text_release(&answer);
    return root;
}

/* Gives the index of the action in `actions`. */
static int check_two_calls(const subject *s, int64_t calls[2][3]) {
    as_session *session;
    as_session_stats stats[2];
    const as_device_graph *handles[2];
    graph_count = 0;
    CHECK_OK(as_session_create(s->network, s->device, s->plan, NULL, &session, &test_error));
    for (int call = 0; call < 2; call++) {
        memset(&last_call, 0, sizeof last_call);
        CHECK_OK(as_session_run(session, calls[call], (const void *const *)s->buffers + 1, s->buffers, NULL,
                                &test_error));
        stats[call] = stats_of(session);
        handles[call] = last_call.ran.handle;
    }
    as_arena arena = {0};
    const as_json *answer = explain(&arena, s, calls);
    const as_json *from = as_json_get(answer, "from");
    check_launches(answer);
    CHECK_INT(integer(answer, "arena_bytes"), stats[1].arena_bytes);

    static const char *const actions[] = {"none", "rebuild", "switch", "patch"};
    bool worked = stats[1].modules_loaded > stats[0].modules_loaded ||
                  stats[1].allocations > stats[0].allocations ||
                  stats[1].instantiations > stats[0].instantiations;
    int action = !handles[1] ? 0 : worked ? 1 : handles[0] != handles[1] ? 2 : 3;
    CHECK_TEXT(string(from, "action"), actions[action]);
    uint32_t said_nodes = 0;
    for (int32_t i = 0; i < as_json_get(from, "patches")->count; i++) {
        said_nodes |= 1u << integer(&as_json_get(from, "patches")->items[i], "node");
    }
    CHECK_INT(said_nodes, action == 3 ? last_call.updated_nodes : 0);
    as_arena_release(&arena);
    as_session_destroy(session);
    return action;
}

static void open_subject(subject *s, int round, uint64_t *state) {
    bool single = round % 3 != 0;
    as_buckets specs[] = {{"height", (int64_t[]){8, 16}, 2}, {"width", (int64_t[]){12}, 1}};
    as_interval ranges[] = {{0, 2}, {3, 20}, {3, 20}};
    as_plan_device *section;
    s->network = single ? test_random_conv(state) : branched_network();
    CHECK_OK(as_plan_new(s->network, ranges + !single, specs, 2, &s->plan, &test_error));
    CHECK_OK(as_plan_device_for(s->plan, &s->device->identity, &s->device->target, &section, &test_error));
    test_seed_plan(s->plan, section, 12, round % 2 ? 1 : AS_NONE, *state);
    section->group_timings[round % 6] = (as_group_timing){2, 1};
    as_text text = test_plan_text(s->plan);
    CHECK_OK(as_document_open(text.data, text.bytes, "plan", AS_DOCUMENT_PLAN, &s->document, &test_error));
    as_text_release(&text);
}

TEST(explain_names_the_launches_and_updates_of_a_session) {
    subject s = {.device = watched_device()};
    uint64_t state = 11;
    int32_t action_counts[4] = {0};
    for (size_t i = 0; i < AS_COUNT(s.buffers); i++) {
        CHECK_OK(as_device_allocate(s.device, BUFFER_BYTES, NULL, &s.buffers[i], &test_error));
        CHECK_OK(real->fill(s.device, s.buffers[i], 0, BUFFER_BYTES, NULL, &test_error));
    }
    for (int round = 0; round < 24; round++) {
        open_subject(&s, round, &state);
        for (int pair = 0; pair < 16; pair++) {
            int64_t calls[2][3] = {0};
            for (int32_t i = 0; i < s.network->axis_count; i++) {
                bool batch = strcmp(s.network->axes[i], "batch") == 0;
                calls[0][i] = batch ? check_random(&state, 0, 2) : check_random(&state, 3, 22);
                calls[1][i] = check_random(&state, 0, 1) ? calls[0][i]
                              : batch                    ? 1
                                                         : check_random(&state, 3, 30);
            }
            action_counts[check_two_calls(&s, calls)]++;
        }
        as_document_close(s.document);
        as_plan_free(s.plan);
        as_network_destroy(s.network);
    }
    for (size_t i = 0; i < AS_COUNT(s.buffers); i++) {
        as_device_free(s.device, s.buffers[i], NULL);
    }
    for (size_t i = 0; i < AS_COUNT(action_counts); i++) {
        CHECK(action_counts[i] >= 10);
    }
}
