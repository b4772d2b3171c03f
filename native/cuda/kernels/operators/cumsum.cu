// Running sums. In each round a lane sums ITEMS neighbours of its line, and the lanes' totals are scanned in
// shared memory. Floats add up in f64, so long lines lose nothing, and integers wrap in 64 bits.
// With a split, cumsum_totals first sums each part, and a part starts from the totals of those before it.
#include "index_type.cuh"
#include "lines.cuh"

constexpr int ITEMS = 8;

using Sum = Choice<is_float<TypeOut>, double, u64>::Type;

template <typename T>
DEVICE Sum to_sum(T element) {
    if constexpr (is_float<T>) {
        return to_float(element);
    } else {
        return to_integer(element).bits();
    }
}

template <typename Out>
DEVICE Out from_sum(Sum sum) {
    if constexpr (is_float<Out>) {
        return from_float<Out>(static_cast<float>(sum));
    } else {
        return from_integer<Out>(static_cast<i64>(sum));
    }
}

// Gives `carried` plus the totals of the lanes before this one, and adds those of all lanes to `carried`.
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

// The sum of term(i) from `first` up to `end`, in all lanes.
template <typename Term>
DEVICE Sum sum_range(const Line &line, i64 first, i64 end, Term term) {
    Sum own = 0, total = 0;
#pragma unroll 8
    for (i64 i = first + line.lane; i < (line.exists ? end : 0); i += LANES) {
        own += term(i);
    }
    scan_lanes(line, own, total);
    return total;
}

DEVICE i64 place(const Line &line, i64 i) {
    return line.start + (REVERSE ? line.length - 1 - i : i) * line.step;
}

DEVICE void sum_part(const Line &line, Sum carried, const TypeA *a, TypeOut *out) {
    for (i64 round = line.first; round < line.end; round += LANES * ITEMS) {
        const i64 first = round + line.lane * ITEMS;
        Sum items[ITEMS];
        Sum total = 0;
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            items[i] = line.exists && first + i < line.end ? to_sum(a[place(line, first + i)]) : 0;
            total += items[i];
        }
        Sum sum = scan_lanes(line, total, carried);
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            if (line.exists && first + i < line.end) {
                out[place(line, first + i)] = from_sum<TypeOut>(EXCLUSIVE ? sum : sum + items[i]);
            }
            sum += items[i];
        }
    }
}

KERNEL(THREADS) cumsum_totals(const Launch launch) {
    const Arguments arguments(launch);
    const TypeA *a = arguments.a();
    visit_lines<EACH_PART_IF_CUT>(arguments, [&](const Line &line) {
        const Sum total =
            sum_range(line, line.first, line.end, [&](i64 i) { return to_sum(a[place(line, i)]); });
        if (line.exists && line.lane == 0) {
            line.by_part<Sum>(arguments)[line.part] = total;
        }
    });
}

KERNEL(THREADS) cumsum(const Launch launch) {
    const Arguments arguments(launch);
    const TypeA *a = arguments.a();
    TypeOut *out = arguments.operand<OPERAND_OUT, TypeOut>();
    visit_lines<EACH_PART>(arguments, [&](const Line &line) {
        const auto total_of = [&](i64 part) { return line.by_part<Sum>(arguments)[part]; };
        sum_part(line, line.part > 0 ? sum_range(line, 0, line.part, total_of) : 0, a, out);
    });
}
