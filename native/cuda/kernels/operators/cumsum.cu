// Running sums. In each round a lane sums ITEMS neighbours of its line, and the lanes' totals are scanned in
// shared memory. Floats add up in f64, so long lines lose nothing, and integers wrap in 64 bits.
#include "lines.cuh"

constexpr int ITEMS = 8;

template <typename Sum>
DEVICE Sum to_sum(TypeA element) {
    if constexpr (same_type<Sum, double>) {
        return to_float(element);
    } else {
        return to_integer(element).bits();
    }
}

template <typename Out, typename Sum>
DEVICE Out from_sum(Sum sum) {
    if constexpr (is_float<Out>) {
        return from_float<Out>(static_cast<float>(sum));
    } else {
        return from_integer<Out>(static_cast<i64>(sum));
    }
}

// Gives `carried` plus the totals of the lanes before this one, and adds those of all lanes to `carried`.
template <typename Sum>
DEVICE Sum scan_lanes(const Line &line, Sum total, Sum &carried) {
    Sum before = carried;
    if constexpr (LANES > 1) {
        __shared__ Sum totals[THREADS];
        const int own = threadIdx.x;
        totals[own] = total;
        __syncthreads();
        for (int distance = 1; distance < LANES; distance *= 2) {
            total += line.lane >= distance ? totals[own - distance * line.lane_step] : 0;
            __syncthreads();
            totals[own] = total;
            __syncthreads();
        }
        before += line.lane > 0 ? totals[own - line.lane_step] : 0;
        total = totals[own + (LANES - 1 - line.lane) * line.lane_step];
        __syncthreads();
    }
    carried += total;
    return before;
}

template <typename Sum>
DEVICE void sum_line(const Line &line, const TypeA *a, TypeOut *out) {
    const auto place = [&](i64 i) { return line.start + (REVERSE ? line.length - 1 - i : i) * line.step; };
    Sum carried = 0;
    for (i64 round = 0; round < line.length; round += LANES * ITEMS) {
        const i64 first = round + line.lane * ITEMS;
        Sum items[ITEMS];
        Sum total = 0;
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            items[i] = line.exists && first + i < line.length ? to_sum<Sum>(a[place(first + i)]) : 0;
            total += items[i];
        }
        Sum sum = scan_lanes(line, total, carried);
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            if (line.exists && first + i < line.length) {
                out[place(first + i)] = from_sum<TypeOut>(EXCLUSIVE ? sum : sum + items[i]);
            }
            sum += items[i];
        }
    }
}

KERNEL(THREADS) cumsum(const Launch launch) {
    const Arguments arguments(launch);
    const TypeA *a = arguments.a();
    TypeOut *out = arguments.operand<OPERAND_OUT, TypeOut>();
    for_each_line(arguments, [&](const Line &line) {
        if constexpr (is_float<TypeOut>) {
            sum_line<double>(line, a, out);
        } else {
            sum_line<u64>(line, a, out);
        }
    });
}
