/*
 * Copies that convert, pick, interleave or transpose. None touches an element outside its source or its
 * destination: a length that is no multiple of the vector ends with one that overlaps the one before it.
 */
#include "core/base/integer.h"

#define EVENS(q) 2 * (q), 2 * (q) + 2, 2 * (q) + 4, 2 * (q) + 6
#define ODDS(q) 2 * (q) + 1, 2 * (q) + 3, 2 * (q) + 5, 2 * (q) + 7
#define SKIP(i) ((i) + ((i) >= LANES))
/* For a second vector that was loaded one element early. */
#define EVENS_OVERLAPPED(q) SKIP(2 * (q)), SKIP(2 * (q) + 2), SKIP(2 * (q) + 4), SKIP(2 * (q) + 6)
#define ZIP(i) (i), (i) + LANES, (i) + 1, (i) + 1 + LANES
#define ZIP_LOW(q) ZIP((q) / 2)
#define ZIP_HIGH(q) ZIP((LANES + (q)) / 2)
#define ZIP_QUADS_HIGH(q) ZIP((q) + 2)
/* Element e of three zipped planes: first from the first two, and then from that result and the third. */
#define OF_TWO(e) ((e) / 3 + (e) % 3 % 2 * LANES)
#define OF_THREE(e) ((e) % 3 == 2 ? (e) / 3 + LANES : (e) % LANES)
#define FOUR(index, e) index(e), index((e) + 1), index((e) + 2), index((e) + 3)
#define PAIRS_LOW(q) FOUR(OF_TWO, q)
#define PAIRS_MIDDLE(q) FOUR(OF_TWO, (q) + LANES)
#define PAIRS_HIGH(q) FOUR(OF_TWO, (q) + 2 * LANES)
#define TRIPLES_LOW(q) FOUR(OF_THREE, q)
#define TRIPLES_MIDDLE(q) FOUR(OF_THREE, (q) + LANES)
#define TRIPLES_HIGH(q) FOUR(OF_THREE, (q) + 2 * LANES)

INLINE float read_one(const void *from, as_dtype dtype, int64_t at) {
    if (dtype == AS_F32) {
        return ((const float *)from)[at];
    }
    uint16_t bits = ((const uint16_t *)from)[at];
    uint32_t raised = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &raised, sizeof value);
    return dtype == AS_F16 ? widen_one_f16(bits) : value;
}

INLINE floats widen(halves bits, as_dtype dtype) {
    return dtype == AS_F16 ? widen_f16(bits) : (floats)(__builtin_convertvector(bits, words) << 16);
}

INLINE floats read_vector(const void *from, as_dtype dtype, int64_t at) {
    if (dtype == AS_F32) {
        return load((const float *)from + at);
    }
    halves bits;
    memcpy(&bits, (const uint16_t *)from + at, sizeof bits);
    return widen(bits, dtype);
}

INLINE quad read_quad(const void *from, as_dtype dtype, int64_t at) {
    quad value;
    if (dtype == AS_F32) {
        memcpy(&value, (const float *)from + at, sizeof value);
        return value;
    }
    return (quad){read_one(from, dtype, at), read_one(from, dtype, at + 1), read_one(from, dtype, at + 2),
                  read_one(from, dtype, at + 3)};
}

/*
 * An unaligned vector store is slower than an unaligned load, so all stores but a row's first and last are
 * aligned.
 */
INLINE void copy_rows(float *to, int64_t pitch, const void *from, as_dtype dtype, as_steps rows,
                      int64_t count) {
    for (int64_t row = 0, at = 0; row < rows.count; row++, at += rows.step) {
        float *line = to + row * pitch;
        store(line, read_vector(from, dtype, at));
        int64_t i = LANES - (int64_t)((uintptr_t)line / sizeof *line % LANES);
        for (; i + 2 * LANES < count; i += 2 * LANES) {
            store(line + i, read_vector(from, dtype, at + i));
            store(line + i + LANES, read_vector(from, dtype, at + i + LANES));
        }
        if (i + LANES < count) {
            store(line + i, read_vector(from, dtype, at + i));
        }
        store(line + count - LANES, read_vector(from, dtype, at + count - LANES));
    }
}

INLINE void copy_short_rows(float *to, int64_t pitch, const void *from, as_dtype dtype, as_steps rows,
                            int64_t count) {
    for (int64_t row = 0; row < rows.count; row++) {
        for (int64_t next = 0; next < count; next += 4) {
            int64_t i = as_min(next, count - 4);
            quad value = read_quad(from, dtype, row * rows.step + i);
            memcpy(to + row * pitch + i, &value, sizeof value);
        }
    }
}

INLINE void pick_evens(float *to, int64_t pitch, const void *from, as_dtype dtype, as_steps rows,
                       int64_t count) {
    for (int64_t row = 0, at = 0; row < rows.count; row++, at += rows.step) {
        float *line = to + row * pitch;
        for (int64_t i = 0; i < count - LANES; i += LANES) {
            floats low = read_vector(from, dtype, at + 2 * i);
            floats high = read_vector(from, dtype, at + 2 * i + LANES);
            store(line + i, SHUFFLE(low, high, EVENS));
        }
        floats low = read_vector(from, dtype, at + 2 * (count - LANES));
        floats high = read_vector(from, dtype, at + 2 * count - LANES - 1);
        store(line + count - LANES, SHUFFLE(low, high, EVENS_OVERLAPPED));
    }
}

/* Four rows by one vector: the loads put each quad in its place, so no shuffle has to leave its quad. */
INLINE void transpose_block(float *to, int64_t pitch, const void *from, as_dtype dtype, int64_t at,
                            int64_t step) {
    floats lines[4];
    UNROLLED for (int i = 0; i < 4; i++) {
        quad parts[LANES / 4];
        UNROLLED for (int part = 0; part < LANES / 4; part++) {
            parts[part] = read_quad(from, dtype, at + (4 * part + i) * step);
        }
        lines[i] = join_quads(parts);
    }
    floats even_low = SHUFFLE(lines[0], lines[2], ZIP);
    floats odd_low = SHUFFLE(lines[1], lines[3], ZIP);
    floats even_high = SHUFFLE(lines[0], lines[2], ZIP_QUADS_HIGH);
    floats odd_high = SHUFFLE(lines[1], lines[3], ZIP_QUADS_HIGH);
    store(to, SHUFFLE(even_low, odd_low, ZIP));
    store(to + pitch, SHUFFLE(even_low, odd_low, ZIP_QUADS_HIGH));
    store(to + 2 * pitch, SHUFFLE(even_high, odd_high, ZIP));
    store(to + 3 * pitch, SHUFFLE(even_high, odd_high, ZIP_QUADS_HIGH));
}

INLINE void transpose(float *to, int64_t pitch, const void *from, as_dtype dtype, int64_t rows,
                      as_steps columns) {
    for (int64_t next_column = 0; next_column < columns.count; next_column += LANES) {
        int64_t column = as_min(next_column, columns.count - LANES);
        for (int64_t next_row = 0; next_row < rows; next_row += 4) {
            int64_t row = as_min(next_row, rows - 4);
            transpose_block(to + row * pitch + column, pitch, from, dtype, column * columns.step + row,
                            columns.step);
        }
    }
}

/* Three planes, such as an image's colours, into pixels. */
INLINE void zip_three(float *to, const void *from, as_dtype dtype, int64_t pixels, int64_t plane_step) {
    for (int64_t next = 0; next < pixels; next += LANES) {
        int64_t i = as_min(next, pixels - LANES);
        floats a = read_vector(from, dtype, i);
        floats b = read_vector(from, dtype, i + plane_step);
        floats c = read_vector(from, dtype, i + 2 * plane_step);
        store(to + 3 * i, SHUFFLE(SHUFFLE(a, b, PAIRS_LOW), c, TRIPLES_LOW));
        store(to + 3 * i + LANES, SHUFFLE(SHUFFLE(a, b, PAIRS_MIDDLE), c, TRIPLES_MIDDLE));
        store(to + 3 * i + 2 * LANES, SHUFFLE(SHUFFLE(a, b, PAIRS_HIGH), c, TRIPLES_HIGH));
    }
}

INLINE void copy_elements(float *to, int64_t pitch, const void *from, as_dtype dtype, as_steps rows,
                          as_steps columns) {
    as_steps outer = rows;
    as_steps inner = columns;
    int64_t outer_pitch = pitch;
    int64_t inner_pitch = 1;
    if (columns.count < 4) {
        outer = columns;
        inner = rows;
        outer_pitch = 1;
        inner_pitch = pitch;
    }
    for (int64_t i = 0; i < outer.count; i++) {
        _Pragma("GCC unroll 4") for (int64_t j = 0; j < inner.count; j++) {
            to[i * outer_pitch + j * inner_pitch] = read_one(from, dtype, i * outer.step + j * inner.step);
        }
    }
}

INLINE void repeat_elements(float *to, int64_t pitch, const void *from, as_dtype dtype, as_steps rows,
                            int64_t count) {
    for (int64_t row = 0; row < rows.count; row++) {
        floats value = splat(read_one(from, dtype, row * rows.step));
        for (int64_t next = 0; next < count; next += LANES) {
            store(to + row * pitch + as_min(next, count - LANES), value);
        }
    }
}

INLINE void gather_as(float *to, int64_t pitch, const void *from, as_dtype dtype, as_steps rows,
                      as_steps columns) {
    bool long_rows = columns.count >= LANES;
    if (columns.step == 1 && long_rows) {
        copy_rows(to, pitch, from, dtype, rows, columns.count);
    } else if (columns.step == 1 && columns.count >= 4) {
        copy_short_rows(to, pitch, from, dtype, rows, columns.count);
    } else if (columns.step == 0 && long_rows) {
        repeat_elements(to, pitch, from, dtype, rows, columns.count);
    } else if (columns.step == 2 && long_rows) {
        pick_evens(to, pitch, from, dtype, rows, columns.count);
    } else if (rows.step == 1 && rows.count >= 4 && long_rows) {
        transpose(to, pitch, from, dtype, rows.count, columns);
    } else if (rows.step == 1 && rows.count >= LANES && columns.count == 3 && pitch == 3) {
        zip_three(to, from, dtype, rows.count, columns.step);
    } else {
        copy_elements(to, pitch, from, dtype, rows, columns);
    }
}

FUNCTION void gather(float *to, int64_t pitch, const void *from, as_dtype dtype, as_steps rows,
                     as_steps columns) {
    if (pitch == columns.count && (pitch == 1 || rows.step == columns.count * columns.step)) {
        columns = (as_steps){rows.count * columns.count, pitch == 1 ? rows.step : columns.step};
        rows.count = 1;
    }
    if (dtype == AS_F32) {
        gather_as(to, pitch, from, AS_F32, rows, columns);
    } else if (dtype == AS_F16) {
        gather_as(to, pitch, from, AS_F16, rows, columns);
    } else {
        gather_as(to, pitch, from, AS_BF16, rows, columns);
    }
}

INLINE void unzip_as(float *const to[2], int64_t pitch, const void *mixed, as_dtype dtype, as_steps rows,
                     int64_t count, as_prefetcher *prefetcher) {
    int64_t pairs = count / 2;
    float *first = to[0];
    float *second = to[1];
    for (int64_t row = 0; row < rows.count; row++) {
        as_prefetcher_advance(prefetcher, pairs / LANES);
        for (int64_t next = 0; next < pairs; next += LANES) {
            int64_t i = as_min(next, pairs - LANES);
            floats low = read_vector(mixed, dtype, row * rows.step + 2 * i);
            floats high = read_vector(mixed, dtype, row * rows.step + 2 * i + LANES);
            store(first + row * pitch + i, SHUFFLE(low, high, EVENS));
            store(second + row * pitch + i, SHUFFLE(low, high, ODDS));
        }
        if (count % 2) {
            first[row * pitch + pairs] = read_one(mixed, dtype, row * rows.step + count - 1);
        }
    }
}

FUNCTION void unzip(float *const to[2], int64_t pitch, const void *mixed, as_dtype dtype, as_steps rows,
                    int64_t count, as_prefetcher *prefetcher) {
    if (dtype == AS_F32) {
        unzip_as(to, pitch, mixed, AS_F32, rows, count, prefetcher);
    } else {
        unzip_as(to, pitch, mixed, dtype, rows, count, prefetcher);
    }
}

FUNCTION void zip(float *mixed, int64_t pitch, const float *const from[2], as_steps rows, int64_t count,
                  as_prefetcher *prefetcher) {
    int64_t pairs = count / 2;
    for (int64_t row = 0; row < rows.count; row++) {
        const float *first = from[0] + row * rows.step;
        const float *second = from[1] + row * rows.step;
        float *line = mixed + row * pitch;
        as_prefetcher_advance(prefetcher, pairs / LANES);
        for (int64_t next = 0; next < pairs; next += LANES) {
            int64_t i = as_min(next, pairs - LANES);
            floats a = load(first + i);
            floats b = load(second + i);
            store(line + 2 * i, SHUFFLE(a, b, ZIP_LOW));
            store(line + 2 * i + LANES, SHUFFLE(a, b, ZIP_HIGH));
        }
        if (count % 2) {
            line[count - 1] = first[pairs];
        }
    }
}

FUNCTION void list_places(int32_t *to, as_steps rows, as_steps columns) {
    words across = (words)lane_numbers() * (uint32_t)columns.step;
    for (int64_t row = 0; row < rows.count; row++, to += columns.count) {
        int64_t i = 0;
        for (; i + LANES <= columns.count; i += LANES) {
            words places = across + (uint32_t)(row * rows.step + i * columns.step);
            memcpy(to + i, &places, sizeof places);
        }
        for (; i < columns.count; i++) {
            to[i] = (int32_t)(row * rows.step + i * columns.step);
        }
    }
}

INLINE void interpolate_row(float *to, const void *from, as_dtype dtype, as_pick pick, int64_t next,
                            int64_t count) {
    float fraction = pick.fraction;
    if (count < LANES) {
        for (int64_t i = 0; i < count; i++) {
            float value = read_one(from, dtype, pick.offset + i);
            to[i] = fraction > 0
                        ? (1 - fraction) * value + fraction * read_one(from, dtype, pick.offset + next + i)
                        : value;
        }
        return;
    }
    for (int64_t done = 0; done < count; done += LANES) {
        int64_t i = as_min(done, count - LANES);
        floats value = read_vector(from, dtype, pick.offset + i);
        if (fraction > 0) {
            value = (1 - fraction) * value + fraction * read_vector(from, dtype, pick.offset + next + i);
        }
        store(to + i, value);
    }
}

FUNCTION void interpolate(float *to, const void *from, as_dtype dtype, const as_pick *picks, int64_t next,
                          int64_t rows, int64_t count) {
    for (int64_t row = 0; row < rows; row++) {
        if (dtype == AS_F32) {
            interpolate_row(to + row * count, from, AS_F32, picks[row], next, count);
        } else {
            interpolate_row(to + row * count, from, dtype, picks[row], next, count);
        }
    }
}

INLINE halves narrow_vector(floats values, as_dtype dtype) {
    if (dtype == AS_F16) {
        return narrow_f16(values);
    }
    words bits = (words)values;
    words rounded = bits + 0x7fff + (bits >> 16 & 1);
    masks is_nan = (masks)(bits & 0x7fffffff) > 0x7f800000;
    return __builtin_convertvector((words)choose(is_nan, (floats)(bits | 0x400000), (floats)rounded) >> 16,
                                   halves);
}

FUNCTION void narrow(uint16_t *to, as_dtype dtype, const float *from, int64_t count) {
    if (count < LANES) {
        floats values = {0};
        memcpy(&values, from, (size_t)count * sizeof *from);
        halves bits = narrow_vector(values, dtype);
        memcpy(to, &bits, (size_t)count * sizeof *to);
        return;
    }
    for (int64_t next = 0; next < count; next += LANES) {
        int64_t i = as_min(next, count - LANES);
        halves bits = narrow_vector(load(from + i), dtype);
        memcpy(to + i, &bits, sizeof bits);
    }
}
