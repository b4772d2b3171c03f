// The index of each line's largest or smallest element. Lanes take elements in turn, and then meet in a tree.
// With a split, arg_extreme_join picks among the bests of the parts.
#include "lines.cuh"
#include "ranking.cuh"

DEVICE Ranked better(Ranked a, Ranked b) {
    const bool wins_tie = LAST ? a.index > b.index : a.index < b.index;
    return a.score > b.score || (a.score == b.score && wins_tie) ? a : b;
}

// The result is the first lane's.
DEVICE Ranked best_of_lanes(const Line &line, Ranked best) {
    __shared__ Ranked bests[THREADS];
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        bests[threadIdx.x] = best;
        __syncthreads();
        if (line.lane < distance) {
            best = better(best, bests[threadIdx.x + distance * line.lane_step]);
        }
        __syncthreads();
    }
    return best;
}

// Every element beats it.
DEVICE Ranked worst(const Line &line) {
    return {0, LAST ? -1 : line.length};
}

KERNEL(THREADS) arg_extreme(const Launch launch) {
    const Arguments arguments(launch);
    const TypeA *a = arguments.a();
    TypeOut *out = arguments.operand<OPERAND_OUT, TypeOut>();
    visit_lines<EACH_PART>(arguments, [&](const Line &line) {
        Ranked best = worst(line);
        const i64 end = line.exists ? line.end : 0;
#pragma unroll 4
        for (i64 i = line.first + line.lane; i < end; i += LANES) {
            const u64 key = key_of(a[line.start + i * line.step]);
            const bool is_nan = is_float<TypeA> && key == HIGHEST_KEY;
            best = better(best, Ranked{is_nan ? key : score_of(key), i});
        }
        best = best_of_lanes(line, best);
        if (line.exists && line.lane == 0 && line.parts == 1) {
            out[line.number] = from_integer<TypeOut>(best.index);
        } else if (line.exists && line.lane == 0) {
            line.by_part<Ranked>(arguments)[line.part] = best;
        }
    });
}

KERNEL(THREADS) arg_extreme_join(const Launch launch) {
    const Arguments arguments(launch);
    TypeOut *out = arguments.operand<OPERAND_OUT, TypeOut>();
    visit_lines<EACH_LINE_IF_CUT>(arguments, [&](const Line &line) {
        Ranked best = worst(line);
#pragma unroll 4
        for (int part = line.lane; part < (line.exists ? line.parts : 0); part += LANES) {
            best = better(best, line.by_part<Ranked>(arguments)[part]);
        }
        best = best_of_lanes(line, best);
        if (line.exists && line.lane == 0) {
            out[line.number] = from_integer<TypeOut>(best.index);
        }
    });
}
