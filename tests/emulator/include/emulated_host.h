/* What a compiled kernel and the emulator know of each other. It is both C and C++. */
#ifndef AS_EMULATED_HOST_H
#define AS_EMULATED_HOST_H

typedef struct emulated_dim {
    unsigned x, y, z;
} emulated_dim;

/* Where the running thread is. `index` counts the threads of the block, x fastest. */
typedef struct emulated_place {
    emulated_dim thread, block;
    unsigned index;
    void *dynamic_shared;
} emulated_place;

/* Runs once when all have met. slots[i] is what member i brought, or null if it takes no part. */
typedef void emulated_action(void *const *slots);

typedef enum emulated_type {
    EMULATED_F16,
    EMULATED_BF16,
    EMULATED_TF32
} emulated_type;

/* emulated.cuh describes these. */
typedef struct emulated_host {
    const emulated_place *place;
    emulated_dim grid, block;
    unsigned dynamic_shared_bytes;

    __attribute__((noreturn, format(printf, 1, 2))) void (*fail)(const char *format, ...);
    void (*yield)(const char *waiting_for);
    void (*progress)(void);
    void (*inputs_awaited)(void);
    void *(*block_state)(const char *name, unsigned long bytes);

    void (*meet_warp)(unsigned mask, void *slot, emulated_action *action);
    void (*meet_warpgroup)(void *slot, emulated_action *action);
    unsigned (*active_lanes)(int line);
    int (*barrier)(int vote);
    void (*sync_cluster)(void);

    unsigned (*shared_address)(const void *pointer);
    void *(*shared_pointer)(unsigned address, unsigned bytes);
    void *(*cluster_pointer)(int rank, const void *pointer);
    void (*copy_async)(void *shared, const void *global, int bytes, int valid_bytes);
    void (*commit_copies)(void);
    void (*wait_for_copies)(int pending_groups);

    void (*move_matrices)(unsigned *words, int count, int transpose, int stores, const void *row);
    void (*multiply_add)(float *sum, const unsigned *a, const unsigned *b, int b_words, emulated_type type);
} emulated_host;

/* A module exports one for each kernel, as emulated_entry_NAME. */
typedef struct emulated_entry {
    void (*run)(const void *argument);
    unsigned argument_bytes;
    unsigned max_threads;
    unsigned cluster_blocks;
} emulated_entry;

#endif
