/*
 * Runs a launch. A warp goes as far as it can before the next one starts, and the order of warps and lanes
 * reverses from block to block and from launch to launch, so that a missing barrier gives a wrong result.
 */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/emulator/machine.h"

enum {
    IDLE_ROUNDS_TO_DEADLOCK = 20000,
    SIGNAL_COUNT = 4
};

machine_state machine;
block cluster[MAX_CLUSTER_BLOCKS];
block *resident = cluster;

static unsigned launch_count;
static void *caller_stack_pointer, *scheduler_stack_pointer;
static char *fault_text;
static _Thread_local bool in_launch;
static const int fault_signals[SIGNAL_COUNT] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
static struct sigaction earlier_actions[SIGNAL_COUNT];

static _Noreturn void return_to_caller(void) {
    void *abandoned;
    fiber_switch(&abandoned, caller_stack_pointer);
    abort();
}

void fail(const char *format, ...) {
    int used = snprintf(fault_text, FAULT_BYTES / 2, "kernel %.100s", machine.launch->name);
    if (host.place) {
        const emulated_dim at = host.place->block;
        used += snprintf(fault_text + used, FAULT_BYTES / 4, ", block (%u, %u, %u), thread %u", at.x, at.y,
                         at.z, host.place->index);
    }
    used += snprintf(fault_text + used, 3, ": ");
    va_list values;
    va_start(values, format);
    vsnprintf(fault_text + used, FAULT_BYTES - used, format, values);
    va_end(values);
    return_to_caller();
}

static void restore_signals(void) {
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(fault_signals[i], &earlier_actions[i], NULL);
    }
}

static void on_signal(int number, siginfo_t *details, void *context) {
    (void)context;
    if (!in_launch) {
        restore_signals(); /* another thread's fault, which now repeats under the earlier handler */
    } else if (number == SIGFPE) {
        fail("integer division by zero");
    } else if (number == SIGILL) {
        fail("reached code that cannot be reached");
    } else {
        fail("illegal address %p", details->si_addr);
    }
}

/* Makes one of the warp's ready lanes the running thread. */
static thread *take_ready(warp *group) {
    const int lane =
        resident->descends ? WARP_THREADS - 1 - __builtin_clz(group->ready) : __builtin_ctz(group->ready);
    group->ready &= ~(1U << lane);
    host.place = &group->lanes[lane].place;
    return &group->lanes[lane];
}

void suspend(const char *waiting_for) {
    thread *self = running();
    self->waiting_for = waiting_for;
    fiber_switch(&self->stack_pointer,
                 self->warp->ready ? take_ready(self->warp)->stack_pointer : scheduler_stack_pointer);
}

void yield(const char *waiting_for) {
    running()->warp->polling |= lane_bit(running());
    suspend(waiting_for);
}

static void thread_body(void) {
    machine.launch->entry->run(machine.launch->argument);
    commit_copies();
    wait_for_copies(0);
    leave_meetings(running());
    suspend(NULL);
}

static emulated_dim unflatten(uint64_t index, emulated_dim extent) {
    return (emulated_dim){index % extent.x, index / extent.x % extent.y, index / extent.x / extent.y};
}

static void start_threads(emulated_dim index) {
    for (int i = 0; i < machine.thread_count; i++) {
        thread *member = &resident->threads[i];
        member->place = (emulated_place){unflatten(i, host.block), index, i, resident->dynamic_shared};
        member->warp = &resident->warps[i / WARP_THREADS];
        member->copy_count = 0;
        member->copy_group = 0;
        member->stack_pointer = fiber_start(&member->stack, i, thread_body);
        if (!member->stack_pointer) {
            fail("no memory for a stack");
        }
        if (i % WARP_THREADS == 0) {
            *member->warp = (warp){.lanes = member};
        }
        member->warp->alive |= lane_bit(member);
        member->warp->ready |= lane_bit(member);
    }
}

static void start_block(uint64_t number) {
    resident->gate = (barrier){0};
    for (size_t i = 0; i < sizeof resident->warpgroups / sizeof *resident->warpgroups; i++) {
        resident->warpgroups[i].arrived = 0;
    }
    resident->alive = machine.thread_count;
    resident->descends = (launch_count + number) % 2;
    resident->awaited_inputs = false;
    shared_begin();
    start_threads(unflatten(number, host.grid));
}

/* Runs the warp until all of its lanes wait. Returns whether any could run. */
static bool run_warp(warp *group) {
    const bool runs = group->ready != 0;
    while (group->ready) {
        fiber_switch(&scheduler_stack_pointer, take_ready(group)->stack_pointer);
        release_converging(group);
    }
    return runs;
}

/* Wakes the threads that poll, and runs until all wait. Returns whether any could run. */
static bool run_round(void) {
    for (int i = 0; i < machine.warp_count; i++) {
        resident->warps[i].ready |= resident->warps[i].polling;
        resident->warps[i].polling = 0;
    }
    bool ran = false;
    for (bool again = true; again; ran |= again) {
        again = false;
        for (int i = 0; i < machine.warp_count; i++) {
            again |= run_warp(&resident->warps[resident->descends ? machine.warp_count - 1 - i : i]);
        }
    }
    return ran;
}

static void forget_states(void) {
    while (resident->state_count > 0) {
        free(resident->states[--resident->state_count].memory);
    }
}

/* Names what the threads wait for. */
static _Noreturn void report_deadlock(void) {
    char text[FAULT_BYTES / 2] = "";
    const char *last = "";
    for (int i = 0; i < machine.thread_count; i++) {
        const thread *member = &resident->threads[i];
        const char *reason = member->waiting_for ? member->waiting_for : "nothing (ended)";
        const size_t used = strlen(text);
        if (strcmp(reason, last) != 0) {
            snprintf(text + used, sizeof text - used, "; from thread %d on for %s", i, reason);
        }
        last = reason;
    }
    host.place = &resident->threads[0].place;
    fail("deadlock, waiting%s", text + 1);
}

static void end_block(void) {
    if (machine.launch->overlaps && !resident->awaited_inputs) {
        fail("the launch overlaps the one before it, but this block never called wait_for_inputs()");
    }
    shared_end();
    forget_states();
}

/* Gives a round to each block that has not ended. Returns how many are left. */
static int run_blocks(bool descending, bool is_stuck) {
    int left = 0;
    for (int i = 0; i < machine.cluster_blocks; i++) {
        resident = &cluster[descending ? machine.cluster_blocks - 1 - i : i];
        if (resident->alive == 0) {
            continue;
        }
        if (is_stuck || !run_round()) {
            report_deadlock();
        }
        if (resident->alive == 0) {
            end_block();
        }
        left += resident->alive > 0;
    }
    return left;
}

static void run_cluster(uint64_t first) {
    for (int rank = 0; rank < machine.cluster_blocks; rank++) {
        resident = &cluster[rank];
        start_block(first + rank);
    }
    const bool descending = (launch_count + first / machine.cluster_blocks) % 2;
    for (int idle_rounds = 0, left = machine.cluster_blocks; left > 0;) {
        machine.progressed = false;
        left = run_blocks(descending, idle_rounds > IDLE_ROUNDS_TO_DEADLOCK);
        idle_rounds = machine.progressed ? 0 : idle_rounds + 1;
    }
}

static void scheduler_body(void) {
    for (uint64_t first = 0; first < volume(host.grid); first += machine.cluster_blocks) {
        run_cluster(first);
    }
    return_to_caller();
}

bool run_launch(const launch *request, char fault[FAULT_BYTES]) {
    static unsigned char *scheduler_stack;
    void *scheduler = fiber_start(&scheduler_stack, 0, scheduler_body);
    if (!scheduler) {
        snprintf(fault, FAULT_BYTES, "no memory for a stack");
        return false;
    }
    const int threads = (int)volume(request->block);
    machine = (machine_state){request, threads, (threads + WARP_THREADS - 1) / WARP_THREADS,
                              .cluster_blocks = (int)request->entry->cluster_blocks};
    host.place = NULL;
    host.grid = request->grid;
    host.block = request->block;
    host.dynamic_shared_bytes = request->dynamic_shared_bytes;
    fault_text = fault;
    fault[0] = '\0';

    /* The handler leaves by a switch, so it must not block its signal. */
    const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_NODEFER};
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(fault_signals[i], &action, &earlier_actions[i]);
    }
    in_launch = true;
    fiber_switch(&caller_stack_pointer, scheduler);
    in_launch = false;
    restore_signals();

    for (int rank = 0; rank < machine.cluster_blocks; rank++) {
        resident = &cluster[rank];
        forget_states();
    }
    launch_count++;
    return fault[0] == '\0';
}

static void progress(void) {
    machine.progressed = true;
}

static void inputs_awaited(void) {
    resident->awaited_inputs = true;
}

static void *block_state(const char *name, unsigned long bytes) {
    block *self = resident;
    for (int i = 0; i < self->state_count; i++) {
        if (self->states[i].name == name || strcmp(self->states[i].name, name) == 0) {
            return self->states[i].memory;
        }
    }
    void *memory = self->state_count < MAX_STATES ? calloc(1, bytes) : NULL;
    if (!memory) {
        fail("no room for the state \"%s\"", name);
    }
    self->states[self->state_count].name = name;
    self->states[self->state_count++].memory = memory;
    return memory;
}

emulated_host host = {
    .fail = fail,
    .yield = yield,
    .progress = progress,
    .inputs_awaited = inputs_awaited,
    .block_state = block_state,
    .meet_warp = meet_warp,
    .meet_warpgroup = meet_warpgroup,
    .active_lanes = active_lanes,
    .barrier = meet_barrier,
    .sync_cluster = sync_cluster,
    .cluster_pointer = cluster_pointer,
    .shared_address = shared_address,
    .shared_pointer = shared_pointer,
    .copy_async = copy_async,
    .commit_copies = commit_copies,
    .wait_for_copies = wait_for_copies,
    .move_matrices = move_matrices,
    .multiply_add = multiply_add,
};
