// Read-modify-write with old values, a thread for each lane.
#include "atomic_lanes.cuh"

template <typename T>
DEVICE void update_lanes(const Call &call) {
    const auto run = [&](auto operation) {
        using Type = typename decltype(operation)::Type;
        constexpr int OP = operation.OP;
        call.for_each_lane<Type>([&](u64 lane, Type *cell) {
            const Type value = global_pointer<const Type>(call.values)[lane];
            const Type old = cell ? atomic_update<OP>(cell, value) : Type{};
            if (call.old != 0) {
                global_pointer<Type>(call.old)[lane] = old;
            }
        });
    };
    if constexpr (sizeof(T) > 2) {
        if (call.op == ATOMIC_XCHG) {
            run(Operation<ATOMIC_XCHG, T>{});
            return;
        }
    }
    dispatch<T>(call.op, run);
}

KERNEL(256) atomic_update_lanes(const Call call) {
    update_lanes<Cell>(call);
}
