// Long sums are of integers, which are exact: no processor's way of adding changes a result.
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>

static inline float larger(float a, float b) { return a > b ? a : b; }
static inline float smaller(float a, float b) { return a < b ? a : b; }

// Asks for memory ahead of its use, so that the waits for it overlap.
static inline void prefetch(const void *start, int bytes) {
    for (int i = 0; i < bytes; i += 64) __builtin_prefetch((const char *)start + i);
}

static inline float largest_size(const float *values, int count) {
    // A float's bits sort as its size does, and compilers vectorise a maximum of integers.
    union { float size; int32_t bits; } each, most = {1e-12f};
    for (int i = 0; i < count; i++) {
        each.size = fabsf(values[i]);
        most.bits = each.bits > most.bits ? each.bits : most.bits;
    }
    return most.size;
}
