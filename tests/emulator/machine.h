/* The machine that runs one cluster at a time, which is usually one block: its warps and threads. */
#ifndef AS_EMULATOR_MACHINE_H
#define AS_EMULATOR_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tests/emulator/include/emulated_host.h"

enum {
    PAGE_BYTES = 4096,
    POISON = 0xff, /* a NaN in every floating-point type */
    WARP_THREADS = 32,
    WARPGROUP_THREADS = 128,
    MAX_THREADS = 1024,
    MAX_WARPS = MAX_THREADS / WARP_THREADS,
    MAX_SHARED_BYTES = 227 * 1024,
    MAX_CLUSTER_BLOCKS = 8,
    MAX_STATES = 16,
    FAULT_BYTES = 768
};

typedef struct launch {
    const char *name;
    const emulated_entry *entry;
    unsigned char *static_shared;
    size_t static_shared_bytes;
    emulated_dim grid, block;
    unsigned dynamic_shared_bytes;
    bool overlaps;
    _Alignas(128) unsigned char argument[32764];
} launch;

typedef struct pending_copy {
    void *to;
    unsigned char data[16];
    int bytes, group;
} pending_copy;

typedef struct thread {
    emulated_place place; /* first, so that the running thread is found from the host's place */
    void *stack_pointer;
    struct warp *warp;
    const char *waiting_for;
    unsigned mask; /* of the meeting that it waits in */
    emulated_action *action;
    int line, answer;
    pending_copy *copies;
    int copy_count, copy_capacity, copy_group;
    unsigned char *stack;
} thread;

/* Each word has a bit for each lane. */
typedef struct warp {
    unsigned alive, ready, polling, meeting, converging;
    void *slots[WARP_THREADS];
    thread *lanes;
} warp;

typedef struct barrier {
    int arrived, votes;
    unsigned waiting[MAX_WARPS];
} barrier;

typedef struct warpgroup {
    int arrived;
    emulated_action *action;
    void *slots[WARPGROUP_THREADS];
} warpgroup;

typedef struct block {
    thread threads[MAX_THREADS];
    warp warps[MAX_WARPS];
    warpgroup warpgroups[MAX_THREADS / WARPGROUP_THREADS];
    barrier gate;
    struct {
        const char *name;
        void *memory;
    } states[MAX_STATES];
    int alive, state_count;

    unsigned char *dynamic_pages, *dynamic_shared;
    bool descends, awaited_inputs;
} block;

typedef struct machine_state {
    const launch *launch;
    int thread_count, warp_count, cluster_blocks;
    int cluster_arrivals; /* at its barrier */
    unsigned cluster_phase;
    bool progressed;
} machine_state;

extern machine_state machine;
extern block cluster[MAX_CLUSTER_BLOCKS];
extern block *resident; /* the one that is running */
extern emulated_host host;

static inline thread *running(void) {
    return (thread *)host.place;
}

static inline unsigned lane_bit(const thread *self) {
    return 1U << self->place.index % WARP_THREADS;
}

static inline uint64_t volume(emulated_dim dim) {
    return (uint64_t)dim.x * dim.y * dim.z;
}

/* scheduler.c. Calls of run_launch run one at a time. It returns false, with the fault's text, or true. */
bool run_launch(const launch *request, char fault[FAULT_BYTES]);
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
/* Returns once another thread has set this one's ready bit. */
void suspend(const char *waiting_for);
void yield(const char *waiting_for);

/* fiber.c */
void *fiber_start(unsigned char **stack, unsigned colour, void (*body)(void)); /* NULL without memory */
void fiber_switch(void **save, void *resume);

/* meetings.c */
void meet_warp(unsigned mask, void *slot, emulated_action *action);
void meet_warpgroup(void *slot, emulated_action *action);
unsigned active_lanes(int line);
void release_converging(warp *group);
int meet_barrier(int vote);
void sync_cluster(void);
void leave_meetings(thread *self);

/* shared.c */
void shared_begin(void);
void shared_end(void);
unsigned shared_address(const void *pointer); /* 0 if it is not in shared memory */
void *shared_pointer(unsigned address, unsigned bytes);
void *cluster_pointer(int rank, const void *pointer);
void copy_async(void *shared, const void *global, int bytes, int valid_bytes);
void commit_copies(void);
void wait_for_copies(int pending_groups);
bool is_poison(const unsigned char *bytes, size_t count);

/* matrices.c */
void move_matrices(unsigned *words, int count, int transpose, int stores, const void *row);
void multiply_add(float *sum, const unsigned *a, const unsigned *b, int b_words, emulated_type type);

#endif
