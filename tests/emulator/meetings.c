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
    warpgroup *group = &self->block->warpgroups[number];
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
        self->block->warps[number * WARPGROUP_THREADS / WARP_THREADS + i].ready = ~0U;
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

/* An expected count of 0 stands for all threads that have not ended. */
static bool try_barrier(block *owner, barrier *gate) {
    if (gate->arrived == 0 || gate->arrived < (gate->expected ? gate->expected : owner->alive)) {
        return false;
    }
    for (int i = 0; i < machine.warp_count; i++) {
        for (unsigned left = gate->waiting[i]; left; left &= left - 1) {
            owner->warps[i].lanes[__builtin_ctz(left)].answer = gate->votes;
        }
        owner->warps[i].ready |= gate->waiting[i];
        gate->waiting[i] = 0;
    }
    gate->arrived = 0;
    gate->votes = 0;
    machine.progressed = true;
    return true;
}

int meet_barrier(int number, int threads, int waits, int vote) {
    thread *self = running();
    if (number < 0 || number >= BARRIER_COUNT || threads % WARP_THREADS != 0) {
        fail("there is no barrier %d for %d threads", number, threads);
    }
    barrier *gate = &self->block->barriers[number];
    if (gate->arrived > 0 && gate->expected != threads) {
        fail("barrier %d is for %d threads here, but for %d elsewhere", number, threads, gate->expected);
    }
    gate->expected = threads;
    gate->arrived++;
    gate->votes += vote;
    if (waits) {
        gate->waiting[self->place.index / WARP_THREADS] |= lane_bit(self);
    }
    const bool opened = try_barrier(self->block, gate);
    if (opened) {
        self->warp->ready &= ~lane_bit(self);
    }
    if (waits && !opened) {
        suspend(number == 0 ? "__syncthreads" : "a named barrier");
    } else if (!waits) {
        /* A warp arrives as one: no lane may run ahead and be counted twice. */
        meet_warp(~0U, self, NULL);
    }
    return self->answer;
}

static void count_at_cluster_barrier(block *leader) {
    if (--leader->cluster_missing == 0) {
        leader->cluster_missing = leader->cluster_alive;
        leader->cluster_generation++;
    }
    machine.progressed = true;
}

void cluster_arrive(void) {
    thread *self = running();
    if (self->cluster_arrivals++ != self->block->leader->cluster_generation) {
        fail("arrived twice at the cluster's barrier");
    }
    count_at_cluster_barrier(self->block->leader);
}

void cluster_wait(void) {
    const thread *self = running();
    while (self->cluster_arrivals > self->block->leader->cluster_generation) {
        yield("the cluster's barrier");
    }
}

/* Nobody waits for a thread that has ended. */
void leave_meetings(thread *self) {
    warp *group = self->warp;
    block *leader = self->block->leader;
    group->alive &= ~lane_bit(self);
    self->block->alive--;
    leader->cluster_alive--;
    machine.progressed = true;
    for (unsigned left = group->meeting; left; left &= (left - 1) & group->meeting) {
        group->ready |= try_meeting(&group->lanes[__builtin_ctz(left)]);
    }
    try_barrier(self->block, &self->block->barriers[0]);
    if (self->cluster_arrivals == leader->cluster_generation) {
        count_at_cluster_barrier(leader);
    }
}
