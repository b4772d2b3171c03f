/* Where threads wait for each other: in a warp, a warpgroup, a block or a cluster. */
#include "tests/emulator/machine.h"

/* Ends the meeting that `member` waits in if everybody has come, and returns their lanes, or else 0. */
static unsigned try_meeting(const thread *member) {
    warp *group = member->warp;
    const unsigned lanes = member->mask & group->alive;
    if (lanes & ~group->meeting) {
        return 0;
    }
    void *slots[WARP_THREADS] = {0};
    for (unsigned left = lanes; left; left &= left - 1) {
        const int lane = __builtin_ctz(left);
        if (group->lanes[lane].mask != member->mask) {
            return 0;
        }
        if (group->lanes[lane].action != member->action) {
            fail("lane %d is at another warp-wide operation", lane);
        }
        slots[lane] = group->slots[lane];
    }
    if (member->action) {
        member->action(slots);
    }
    group->meeting &= ~lanes;
    machine.progressed = true;
    return lanes;
}

void meet_warp(unsigned mask, void *slot, emulated_action *action) {
    thread *self = running();
    const unsigned bit = lane_bit(self);
    if (!(mask & bit)) {
        fail("the mask %#x of a warp-wide operation lacks this lane", mask);
    }
    self->mask = mask;
    self->action = action;
    self->warp->slots[self->place.index % WARP_THREADS] = slot;
    self->warp->meeting |= bit;
    const unsigned released = try_meeting(self);
    if (released) {
        self->warp->ready |= released & ~bit;
    } else {
        suspend("a warp-wide operation");
    }
}

void meet_warpgroup(void *slot, emulated_action *action) {
    thread *self = running();
    const unsigned number = self->place.index / WARPGROUP_THREADS;
    warpgroup *group = &resident->warpgroups[number];
    if (group->arrived > 0 && group->action != action) {
        fail("the warpgroup's threads are at different operations");
    }
    group->action = action;
    group->slots[self->place.index % WARPGROUP_THREADS] = slot;
    if (++group->arrived < WARPGROUP_THREADS) {
        suspend("its warpgroup");
        return;
    }
    if (action) {
        action(group->slots);
    }
    group->arrived = 0;
    for (unsigned i = 0; i < WARPGROUP_THREADS / WARP_THREADS; i++) {
        resident->warps[number * WARPGROUP_THREADS / WARP_THREADS + i].ready = ~0U;
    }
    self->warp->ready &= ~lane_bit(self);
    machine.progressed = true;
}

unsigned active_lanes(int line) {
    thread *self = running();
    self->line = line;
    self->warp->converging |= lane_bit(self);
    suspend("__activemask");
    return self->mask;
}

void release_converging(warp *group) {
    for (unsigned left = group->converging; left; left &= left - 1) {
        thread *member = &group->lanes[__builtin_ctz(left)];
        member->mask = 0;
        for (unsigned others = group->converging; others; others &= others - 1) {
            const int lane = __builtin_ctz(others);
            member->mask |= (unsigned)(group->lanes[lane].line == member->line) << lane;
        }
    }
    group->ready |= group->converging;
    group->converging = 0;
}

/* It opens when all threads that have not ended are there. */
static bool try_barrier(void) {
    barrier *gate = &resident->gate;
    if (gate->arrived == 0 || gate->arrived < resident->alive) {
        return false;
    }
    for (int i = 0; i < machine.warp_count; i++) {
        for (unsigned left = gate->waiting[i]; left; left &= left - 1) {
            resident->warps[i].lanes[__builtin_ctz(left)].answer = gate->votes;
        }
        resident->warps[i].ready |= gate->waiting[i];
    }
    *gate = (barrier){0};
    machine.progressed = true;
    return true;
}

int meet_barrier(int vote) {
    thread *self = running();
    resident->gate.arrived++;
    resident->gate.votes += vote;
    resident->gate.waiting[self->place.index / WARP_THREADS] |= lane_bit(self);
    if (try_barrier()) {
        self->warp->ready &= ~lane_bit(self);
    } else {
        suspend("__syncthreads");
    }
    return self->answer;
}

void sync_cluster(void) {
    const unsigned phase = machine.cluster_phase;
    machine.progressed = true;
    if (++machine.cluster_arrivals == machine.cluster_blocks * machine.thread_count) {
        machine.cluster_arrivals = 0;
        machine.cluster_phase++;
    }
    while (machine.cluster_phase == phase) {
        yield("its cluster");
    }
}

/* Nobody waits for a thread that has ended. */
void leave_meetings(thread *self) {
    warp *group = self->warp;
    group->alive &= ~lane_bit(self);
    resident->alive--;
    machine.progressed = true;
    for (unsigned left = group->meeting; left; left &= (left - 1) & group->meeting) {
        group->ready |= try_meeting(&group->lanes[__builtin_ctz(left)]);
    }
    try_barrier();
}
