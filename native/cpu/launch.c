/* The CPU device's kernels. A module is a copy of the layer and the variant that its kernels work from. */
#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"
#include "native/cpu/cpu_device.h"
#include "native/system/lock.h"

#define AS_CPU_KERNEL(entry) as_cpu_kernel as_cpu_##entry;
#include "native/cpu/conv/kernels.def"
#include "native/cpu/operators/kernels.def"
#include "native/cpu/recurrence/kernels.def"
#undef AS_CPU_KERNEL

static const struct {
    const char *entry;
    as_cpu_kernel *run;
} table[] = {
#define AS_CPU_KERNEL(entry) {#entry, as_cpu_##entry},
#include "native/cpu/conv/kernels.def"
#include "native/cpu/operators/kernels.def"
#include "native/cpu/recurrence/kernels.def"
#undef AS_CPU_KERNEL
};

struct as_kernel {
    const as_module *module;
    const char *entry;
    as_cpu_kernel *run;
    as_cpu_utility *utility;
};

struct as_module {
    as_module *next;
    as_layer layer;
    as_variant variant; /* no family in the module of the utilities */
    as_kernel kernels[AS_MAX_STEPS];
};

static bool serves(const as_module *module, const as_module_request *request) {
    if (!request->variant) {
        return !module->variant.family;
    }
    return as_variant_equal(&module->variant, request->variant) &&
           as_layers_share_kernels(&module->layer, request->layer);
}

/*
 * The hash only picks the bucket. Layers are compared in full, since a model can give two of them the same
 * hash.
 */
static as_module *find_or_add(as_cpu_device *cpu, const as_module_request *request) {
    uint64_t hash = request->variant ? as_layer_kernel_hash(request->layer) : 0;
    as_module **slot = &cpu->modules[hash % AS_CPU_MODULE_BUCKETS];
    while (*slot && !serves(*slot, request)) {
        slot = &(*slot)->next;
    }
    if (*slot) {
        return *slot;
    }
    as_module *module = *slot = calloc(1, sizeof *module);
    if (module && request->variant) {
        module->layer = *request->layer;
        module->layer.name = module->layer.fused = ""; /* the module may outlive the network */
        module->variant = *request->variant;
    }
    return module;
}

static as_status reserve_scratch(as_cpu_device *cpu, size_t bytes, as_error *error) {
    if (bytes <= cpu->scratch_bytes) {
        return AS_OK;
    }
    void *scratch;
    bytes = (size_t)as_round_up((int64_t)bytes, 256);
    AS_TRY(cpu->base.ops->allocate(&cpu->base, bytes * (size_t)cpu->base.target.units, &scratch, error));
    cpu->base.ops->release(&cpu->base, cpu->scratch);
    cpu->scratch = scratch;
    cpu->scratch_bytes = bytes;
    return AS_OK;
}

/*
 * Reserves the module's scratch memory now, so that no launch has to allocate. It does not depend on the
 * sizes, so any sizes will do here.
 */
static as_status reserve_for(as_cpu_device *cpu, const as_module *module, as_error *error) {
    int64_t sizes[AS_MAX_SIZES];
    for (int i = 0; i < AS_MAX_SIZES; i++) {
        sizes[i] = module->layer.fixed_mask >> i & 1 ? module->layer.fixed[i] : 1;
    }
    as_problem problem = {&module->layer, &cpu->base.target, sizes};
    as_recipe recipe = as_variant_recipe(&problem, &module->variant, &(as_policy){1, 1});
    int64_t bytes = 0;
    for (int32_t i = 0; i < recipe.step_count; i++) {
        bytes = as_max(bytes, recipe.steps[i].shared_bytes);
    }
    if ((size_t)bytes <= cpu->scratch_bytes) {
        return AS_OK;
    }
    as_lock(&cpu->launch_lock);
    as_status status = reserve_scratch(cpu, (size_t)bytes, error);
    as_unlock(&cpu->launch_lock);
    return status;
}

void as_cpu_load_modules(as_device *device, as_module_request *requests, size_t count) {
    as_cpu_device *cpu = (as_cpu_device *)device;
    as_lock(&cpu->modules_lock);
    for (size_t i = 0; i < count; i++) {
        as_module *module = find_or_add(cpu, &requests[i]);
        as_error *error = &requests[i].error;
        error->status = !module                  ? as_fail_memory(error)
                        : module->variant.family ? reserve_for(cpu, module, error)
                                                 : AS_OK;
        requests[i].module = error->status == AS_OK ? module : NULL;
    }
    as_unlock(&cpu->modules_lock);
}

void as_cpu_unload_all(as_cpu_device *cpu) {
    for (int i = 0; i < AS_CPU_MODULE_BUCKETS; i++) {
        while (cpu->modules[i]) {
            as_module *module = cpu->modules[i];
            cpu->modules[i] = module->next;
            free(module);
        }
    }
}

as_status as_cpu_find_kernel(as_device *device, as_module *module, const char *entry, as_kernel **out,
                             as_error *error) {
    as_cpu_device *cpu = (as_cpu_device *)device;
    as_kernel found = {module, entry, NULL, module->variant.family ? NULL : as_cpu_find_utility(entry)};
    for (size_t i = 0; i < AS_COUNT(table) && module->variant.family; i++) {
        found.run = strcmp(table[i].entry, entry) == 0 ? table[i].run : found.run;
    }
    *out = NULL;
    as_lock(&cpu->modules_lock);
    for (int i = 0; i < AS_MAX_STEPS && !*out && (found.run || found.utility); i++) {
        as_kernel *kernel = &module->kernels[i];
        if (!kernel->entry) {
            *kernel = found;
        }
        *out = strcmp(kernel->entry, entry) == 0 ? kernel : NULL;
    }
    as_unlock(&cpu->modules_lock);
    return *out ? AS_OK
                : as_fail(error, AS_UNSUPPORTED, entry, "the CPU device has no kernel named %s", entry);
}

static void *word_address(uint64_t word) {
    return (void *)(uintptr_t)word; /* NOLINT(performance-no-int-to-ptr): arguments travel as words */
}

/* One item's view of a launch's words. A layer that is not for each item has only item 0. */
typedef struct reader {
    const as_layer *layer;
    const uint64_t *words;
    int64_t item;
} reader;

static uint64_t item_word(const reader *from, int word) {
    return from->layer->per_item ? from->words[as_item_word(from->layer, word)] : 0;
}

static uint64_t read_table(const reader *from, uint64_t address) {
    return *(const uint64_t *)word_address(address +
                                           (uint64_t)from->item * item_word(from, AS_ITEM_WORD_ROW_BYTES));
}

static uint64_t read_word(const reader *from, int index, bool in_table) {
    return in_table ? read_table(from, from->words[index]) : from->words[index];
}

static uint64_t offset_bytes(const reader *from, int word) {
    return from->layer->per_item ? read_table(from, item_word(from, word)) : 0;
}

static int64_t count_items(const reader *from) {
    return item_word(from, AS_ITEM_WORD_MOST) > 0
               ? (int64_t)read_table(from, item_word(from, AS_ITEM_WORD_COUNT))
               : 1;
}

static void read_call(const reader *from, as_cpu_call *call) {
    const as_layer *layer = call->layer = from->layer;
    for (int i = 0; i < layer->operand_count; i++) {
        bool is_callers = layer->caller_operands >> i & 1;
        bool is_internal =
            layer->operands[i] != AS_NONE && !is_callers && !(layer->constant_operands >> i & 1);
        call->operands[i] =
            word_address(read_word(from, as_operand_word(layer, i), is_callers && layer->sizes_from_table) +
                         (is_internal ? offset_bytes(from, AS_ITEM_WORD_OFFSETS + i) : 0));
    }
    uint64_t scratch = offset_bytes(from, AS_ITEM_WORD_SCRATCH);
    call->workspace = word_address(from->words[AS_WORD_WORKSPACE] + scratch);
    call->counters = word_address(from->words[AS_WORD_COUNTERS] +
                                  (uint64_t)from->item * item_word(from, AS_ITEM_WORD_COUNTER_BYTES));
    call->prepared = word_address(from->words[AS_WORD_PREPARED] +
                                  (layer->constant_operands >> AS_OPERAND_B & 1 ? 0 : scratch));
    call->index_flag = word_address(from->words[AS_WORD_INDEX_FLAG]);
    call->seed = layer->op->takes_seed ? read_word(from, AS_WORD_SEED, layer->sizes_from_table) : 0;
    call->split = (int64_t)from->words[AS_WORD_SPLIT];
    for (int32_t i = 0; i < layer->size_count; i++) {
        bool fixed = layer->fixed_mask >> i & 1;
        call->sizes[i] =
            fixed ? layer->fixed[i] : (int64_t)read_word(from, AS_WORD_SIZE + i, layer->sizes_from_table);
    }
}

typedef struct job {
    as_cpu_call call;
    as_cpu_kernel *run;
    as_cpu_device *cpu;
    size_t scratch_bytes;
    int64_t done; /* tiles, before the pool's threads got the job */
} job;

static void run_tiles(void *context, int64_t first, int64_t end, int worker) {
    const job *work = context;
    char *scratch = work->cpu->scratch;
    work->run(&work->call, work->done + first, work->done + end,
              scratch ? scratch + work->cpu->scratch_bytes * (size_t)worker : NULL);
}

/*
 * While another launch has the pool's threads, the caller does its own tiles, so that a short call never
 * waits for a long one's layers. Returns true, with the launch lock, if the threads come free before the end.
 */
static bool work_until_free(job *work, int64_t tiles, int64_t chunk) {
    as_device *device = &work->cpu->base;
    void *scratch = NULL;
    for (work->done = 0; work->done < tiles && !as_try_lock(&work->cpu->launch_lock); work->done += chunk) {
        if (!scratch && work->scratch_bytes > 0 &&
            device->ops->allocate(device, (size_t)as_round_up((int64_t)work->scratch_bytes, 256), &scratch,
                                  NULL) != AS_OK) {
            as_lock(&work->cpu->launch_lock);
            break;
        }
        work->run(&work->call, work->done, as_min(work->done + chunk, tiles), scratch);
    }
    if (scratch) {
        device->ops->release(device, scratch);
    }
    return work->done < tiles;
}

static as_status run_job(job *work, int64_t tiles, int64_t chunk, as_error *error) {
    if (!work_until_free(work, tiles, chunk)) {
        return AS_OK;
    }
    as_status status = reserve_scratch(work->cpu, work->scratch_bytes, error);
    if (status == AS_OK) {
        as_pool_run(work->cpu->threads, tiles - work->done, chunk, run_tiles, work);
    }
    as_unlock(&work->cpu->launch_lock);
    return status;
}

/* A GPU kernel counts its own tiles from the sizes. Here the family's recipe does it. */
static int64_t count_tiles(const as_device *device, const as_kernel *kernel, const as_cpu_call *call) {
    as_problem problem = {call->layer, &device->target, call->sizes};
    as_recipe recipe = as_variant_recipe(&problem, call->variant, &(as_policy){AS_MAX_GRID, call->split});
    for (int32_t i = 0; i < recipe.step_count; i++) {
        if (strcmp(recipe.steps[i].entry, kernel->entry) == 0) {
            return recipe.steps[i].tiles;
        }
    }
    return 0;
}

as_status as_cpu_launch(as_device *device, const as_launch *launch, as_stream stream, as_error *error) {
    (void)stream;
    as_cpu_device *cpu = (as_cpu_device *)device;
    const as_kernel *kernel = launch->kernel;
    if (kernel->utility) {
        kernel->utility(cpu->threads, launch);
        return AS_OK;
    }
    job work = {.call.variant = &kernel->module->variant,
                .run = kernel->run,
                .cpu = cpu,
                .scratch_bytes = launch->shared_bytes};
    reader from = {&kernel->module->layer, ((const as_arguments *)launch->argument)->words, 0};
    int64_t items = count_items(&from);
    for (; from.item < items; from.item++) {
        read_call(&from, &work.call);
        int64_t tiles = count_tiles(device, kernel, &work.call);
        AS_TRY(run_job(&work, tiles, as_ceil_div(tiles, as_ceil_div(launch->grid, items)), error));
    }
    return AS_OK;
}
