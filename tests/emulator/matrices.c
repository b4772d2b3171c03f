/* The warp-wide matrix instructions, with the fragment layouts of the PTX manual. */
#include <immintrin.h>
#include <string.h>

#include "tests/emulator/machine.h"

enum {
    ROW_BYTES = 16
};

typedef struct move_slot {
    unsigned *words;
    const void *row;
    int count, transpose, stores;
} move_slot;

typedef struct product_slot {
    float *sum;
    const unsigned *a, *b;
    int b_words;
    emulated_type type;
} product_slot;

static void require_whole_warp(void *const *slots, const char *instruction) {
    for (int lane = 0; lane < WARP_THREADS; lane++) {
        if (!slots[lane]) {
            fail("%s needs the whole warp, but lane %d has ended", instruction, lane);
        }
    }
}

static void run_move(void *const *slots) {
    require_whole_warp(slots, "ldmatrix or stmatrix");
    const move_slot *first = slots[0];
    for (int i = 0; i < 8 * first->count; i++) {
        const void *given = ((const move_slot *)slots[i])->row;
        const unsigned address = shared_address(given);
        if (address == 0 || address % ROW_BYTES != 0) {
            fail("lane %d gives ldmatrix or stmatrix %p, which is misaligned or not shared", i, given);
        }
        uint16_t *elements = shared_pointer(address, ROW_BYTES);
        for (int column = 0; column < 8; column++) {
            const int major = first->transpose ? column : i % 8;
            const int minor = first->transpose ? i % 8 : column;
            const move_slot *owner = slots[major * 4 + minor / 2];
            uint16_t *half = (uint16_t *)&owner->words[i / 8] + minor % 2;
            *(first->stores ? &elements[column] : half) = *(first->stores ? half : &elements[column]);
        }
    }
}

void move_matrices(unsigned *words, int count, int transpose, int stores, const void *row) {
    move_slot slot = {words, row, count, transpose, stores};
    meet_warp(~0U, &slot, run_move);
}

/* A word's two elements. In tf32 the second is 0, and the low bits of the first are cut off. */
static void unpack(unsigned word, emulated_type type, float *first, float *second) {
    if (type == EMULATED_F16) {
        *first = _cvtsh_ss(word & 0xffff);
        *second = _cvtsh_ss(word >> 16);
        return;
    }
    const unsigned low = type == EMULATED_BF16 ? word << 16 : word & 0xffffe000;
    const unsigned high = type == EMULATED_BF16 ? word & 0xffff0000 : 0;
    memcpy(first, &low, sizeof low);
    memcpy(second, &high, sizeof high);
}

/* Tensor cores round their sums towards zero, which shows in long ones. */
static float add_towards_zero(float a, float b) {
    const double exact = (double)a + b;
    uint64_t bits;
    memcpy(&bits, &exact, sizeof bits);
    bits &= ~(uint64_t)0x1fffffff;
    double cut;
    memcpy(&cut, &bits, sizeof cut);
    return (float)cut;
}

static void run_product(void *const *slots) {
    require_whole_warp(slots, "mma");
    const product_slot *first = slots[0];
    float a[16][16];
    float b[16][8];
    for (int lane = 0; lane < WARP_THREADS; lane++) {
        const product_slot *own = slots[lane];
        for (int i = 0; i < first->b_words; i++) {
            const int row = lane / 4;
            const int k = i * 8 + lane % 4 * 2;
            unpack(own->a[2 * i], first->type, &a[row][k], &a[row][k + 1]);
            unpack(own->a[2 * i + 1], first->type, &a[row + 8][k], &a[row + 8][k + 1]);
            unpack(own->b[i], first->type, &b[k][row], &b[k + 1][row]);
        }
    }
    for (int row = 0; row < 16; row++) {
        __m256 products = _mm256_setzero_ps();
        for (int k = 0; k < 8 * first->b_words; k++) {
            products = _mm256_fmadd_ps(_mm256_set1_ps(a[row][k]), _mm256_loadu_ps(b[k]), products);
        }
        for (int column = 0; column < 8; column++) {
            const product_slot *owner = slots[row % 8 * 4 + column / 2];
            float *sum = &owner->sum[row / 8 * 2 + column % 2];
            *sum = add_towards_zero(*sum, products[column]);
        }
    }
}

void multiply_add(float *sum, const unsigned *a, const unsigned *b, int b_words, emulated_type type) {
    product_slot slot = {sum, a, b, b_words, type};
    meet_warp(~0U, &slot, run_product);
}
