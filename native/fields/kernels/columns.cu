// The middle of a filter: transforms each column of a half plane, multiplies it, and transforms it back.
//
// Separate calls move the plane through memory three times or more. Here a block holds COLUMNS whole columns
// in registers, 16 elements a thread, so the plane is read once and written once. LENGTH is 16 * 16 *
// LAST_RADIX. The forward transform decimates in frequency and the inverse in time, so the spectrum is never
// put in order: each factor is fetched for the place where its frequency happens to lie. The inverse is the
// same forward transform, between two conjugations. Limits: f32, a real factor, and a LENGTH that is a power
// of two. config.cuh holds LENGTH, as_real as float, arguments.h and number.h.
#include "element.cuh"

#include "config.cuh"

constexpr int ITEMS = AS_COLUMN_ITEMS;
constexpr int COLUMNS = AS_BLOCK_COLUMNS(LENGTH);
constexpr int SPAN = LENGTH / ITEMS; // the threads of a column, and the length of what the first stage leaves
constexpr int LAST_RADIX = SPAN / ITEMS;

using Element = Vector<float, 2>;
using Items = as_number[ITEMS];

// One spare row after every 16 keeps the last stage, whose threads are 16 rows apart, free of bank conflicts.
struct Shared {
    Element rows[LENGTH + LENGTH / ITEMS][COLUMNS];
};
static_assert(sizeof(Shared) == AS_COLUMN_SHARED_BYTES(LENGTH), "the launch must give this much");

// a * exp(-2 pi i step / 16), for a step below 8 that is known at compile time.
DEVICE as_number rotate(as_number a, int step) {
    constexpr float COSINES[] = {1.0f, 0.92387953251f, 0.70710678119f, 0.38268343237f, 0.0f};
    if (step >= 4) {
        a = number_of(a.im, -a.re);
        step -= 4;
    }
    return step == 0 ? a : number_multiply(a, number_of(COSINES[step], -COSINES[4 - step]));
}

// A transform of RADIX registers, in their natural order on both sides.
template <int RADIX>
DEVICE void transform(as_number *items) {
    if constexpr (RADIX > 1) {
        constexpr int HALF = RADIX / 2;
        as_number even[HALF], odd[HALF];
#pragma unroll
        for (int i = 0; i < HALF; i++) {
            even[i] = items[2 * i];
            odd[i] = items[2 * i + 1];
        }
        transform<HALF>(even);
        transform<HALF>(odd);
#pragma unroll
        for (int i = 0; i < HALF; i++) {
            const as_number rotated = rotate(odd[i], i * (ITEMS / RADIX));
            items[i] = number_add(even[i], rotated);
            items[i + HALF] = number_of(even[i].re - rotated.re, even[i].im - rotated.im);
        }
    }
}

DEVICE void transform_last_stage(Items &items) {
#pragma unroll
    for (int i = 0; i < ITEMS; i += LAST_RADIX) {
        transform<LAST_RADIX>(items + i);
    }
}

DEVICE as_number root_of_unity(int power, int length) {
    as_number root;
    sincospif(static_cast<float>(power) * (-2.0f / static_cast<float>(length)), &root.im, &root.re);
    return root;
}

// items[i] *= exp(-2 pi i * i * power / length). Two exact roots keep each series of products short, and so
// accurate.
DEVICE void twiddle(Items &items, int power, int length) {
    const as_number one = root_of_unity(power, length), four = root_of_unity(4 * power, length);
    as_number coarse = four;
#pragma unroll
    for (int i = 0; i < ITEMS; i += 4) {
        as_number root = i == 0 ? one : coarse;
#pragma unroll
        for (int j = i == 0 ? 1 : 0; j < 4; j++) {
            items[i + j] = number_multiply(items[i + j], root);
            root = number_multiply(root, one);
        }
        coarse = i == 0 ? four : number_multiply(coarse, four);
    }
}

DEVICE int padded(u32 row) {
    return static_cast<int>(row + row / ITEMS);
}

// The rows that a thread holds in one stage.
struct Stage {
    int first, stride;

    DEVICE Element &slot(int item) const {
        // Padding the two terms separately is exact, since in no stage does their sum carry into the next 16
        // rows. The second is then a compile-time offset.
        return dynamic_shared<Shared>().rows[padded(first) + padded(item * stride)][threadIdx.x % COLUMNS];
    }

    // A thread writes only the rows that it last read, so one barrier for each exchange is enough.
    DEVICE void write(const Items &items) const {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            slot(i) = {{items[i].re, items[i].im}};
        }
    }

    DEVICE void read(Items &items) const {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const Element element = slot(i);
            items[i] = number_of(element.items[0], element.items[1]);
        }
    }
};

// The digits of a row, reversed.
DEVICE int frequency_at(u32 row) {
    return row / SPAN + row / LAST_RADIX % ITEMS * ITEMS + row % LAST_RADIX * ITEMS * ITEMS;
}

extern "C" __global__ void __launch_bounds__(SPAN *COLUMNS, 1024 / (SPAN * COLUMNS))
    filter_columns(const as_columns_arguments arguments) {
    const u32 tiles = ceil_div(arguments.width, COLUMNS);
    const int column = blockIdx.x % tiles * COLUMNS + threadIdx.x % COLUMNS;
    const bool is_inside = column < arguments.width;
    const int thread = threadIdx.x / COLUMNS;
    const i64 pitch = arguments.pitch;
    Element *element = static_cast<Element *>(arguments.planes) +
                       (static_cast<i64>(blockIdx.x / tiles) * LENGTH + thread) * pitch + column;
    const Stage first{thread, SPAN};
    const Stage second{thread / LAST_RADIX * SPAN + thread % LAST_RADIX, LAST_RADIX};
    const Stage last{thread * ITEMS, 1};

    Items items;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const Element loaded = is_inside ? *element : Element{};
        items[i] = number_of(loaded.items[0], loaded.items[1]);
        element += SPAN * pitch;
    }
    transform<ITEMS>(items);
    twiddle(items, thread, LENGTH);
    first.write(items);
    second.read(items);
    transform<ITEMS>(items);
    twiddle(items, thread % LAST_RADIX, SPAN);
    second.write(items);

    // Asked for before the barrier, while the items' registers are free.
    const float *const first_factor =
        arguments.factors + static_cast<i64>(frequency_at(thread * ITEMS)) * arguments.width + column;
    float factors[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        factors[i] = is_inside ? first_factor[static_cast<i64>(frequency_at(i)) * arguments.width] : 0.0f;
    }
    last.read(items);
    transform_last_stage(items);
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const float factor = arguments.takes_root ? sqrtf(factors[i]) : factors[i];
        items[i] = number_scale(number_conjugate(items[i]), factor * arguments.scale);
    }
    transform_last_stage(items);
    last.write(items);

    // Subtracting SPAN is a full rotation and changes no twiddle factor, but it keeps the compiler from
    // holding the forward transform's factors in registers until here.
    second.read(items);
    twiddle(items, thread % LAST_RADIX - SPAN, SPAN);
    transform<ITEMS>(items);
    second.write(items);
    first.read(items);
    twiddle(items, thread - LENGTH, LENGTH);
    transform<ITEMS>(items);
    if (is_inside) {
#pragma unroll
        for (int i = ITEMS - 1; i >= 0; i--) {
            element -= SPAN * pitch;
            *element = {{items[i].re, -items[i].im}};
        }
    }
}
