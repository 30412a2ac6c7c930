// The two steps that need a processor's own instructions, since no compiler finds them unaided.
// The NEON code has run only under emulation.
#pragma once
#include <stdint.h>

#if defined(__SSSE3__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#endif

#if defined(__AVX512VNNI__)
enum { LANES = 64 };
#elif defined(__AVX2__)
enum { LANES = 32 };
#else
enum { LANES = 16 };
#endif

typedef uint8_t Bytes __attribute__((vector_size(LANES), aligned(1), may_alias));
typedef uint16_t Shorts __attribute__((vector_size(LANES)));

// An entry of `table` for each of the `places`.
static inline Bytes look_up(const uint8_t table[16], Bytes places) {
#if defined(__AVX512VNNI__)
    __m512i four_times = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
    return (Bytes)_mm512_shuffle_epi8(four_times, (__m512i)places);
#elif defined(__AVX2__)
    __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (Bytes)_mm256_shuffle_epi8(twice, (__m256i)places);
#elif defined(__SSSE3__)
    return (Bytes)_mm_shuffle_epi8(_mm_loadu_si128((const void *)table), (__m128i)places);
#elif defined(__aarch64__)
    return (Bytes)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)places);
#elif defined(__wasm_simd128__)
    return (Bytes)wasm_i8x16_swizzle(wasm_v128_load(table), (v128_t)places);
#else
    for (int i = 0; i < LANES; i++) places[i] = table[places[i]];
    return places;
#endif
}

#ifdef __AVX512VNNI__
enum { ROWS_AT_ONCE = 16 };

// Adds neighbouring lanes: those of `a` fill the result's first half, and those of `b` its second.
static inline __m512i fold(__m512i a, __m512i b) {
    __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    return _mm512_add_epi32(
        _mm512_permutex2var_epi32(a, even, b), _mm512_permutex2var_epi32(a, odd, b)
    );
}
#else
enum { ROWS_AT_ONCE = 4 };
#endif

// That many rows times one vector. `width` is a multiple of 64, and no value is -128.
// The x86 instructions want one factor unsigned, so the vector's signs move to the rows.
static inline void products(const int8_t *rows, const int8_t *vector, int width, int32_t *out) {
#if defined(__AVX512VNNI__)
    __m512i sums[ROWS_AT_ONCE] = {0}, zero = {0};
    for (int i = 0; i < width; i += 64) {
        __m512i values = _mm512_loadu_si512(vector + i), sizes = _mm512_abs_epi8(values);
        __mmask64 negative = _mm512_movepi8_mask(values);
        for (int r = 0; r < ROWS_AT_ONCE; r++) {
            __m512i row = _mm512_loadu_si512(rows + r * width + i);
            row = _mm512_mask_sub_epi8(row, negative, zero, row);
            sums[r] = _mm512_dpbusd_epi32(sums[r], sizes, row);
        }
    }
    for (int r = 0; r < 8; r++) sums[r] = fold(sums[2 * r], sums[2 * r + 1]);
    for (int r = 0; r < 4; r++) sums[r] = fold(sums[2 * r], sums[2 * r + 1]);
    _mm512_storeu_si512(out, fold(fold(sums[0], sums[1]), fold(sums[2], sums[3])));
#elif defined(__AVX2__)
    __m256i sums[ROWS_AT_ONCE] = {0}, ones = _mm256_set1_epi16(1);
    for (int i = 0; i < width; i += 32) {
        __m256i values = _mm256_loadu_si256((const void *)(vector + i));
        for (int r = 0; r < ROWS_AT_ONCE; r++) {
            __m256i row = _mm256_loadu_si256((const void *)(rows + r * width + i));
            __m256i pairs =
                _mm256_maddubs_epi16(_mm256_abs_epi8(values), _mm256_sign_epi8(row, values));
            sums[r] = _mm256_add_epi32(sums[r], _mm256_madd_epi16(pairs, ones));
        }
    }
    __m256i halves =
        _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]), _mm256_hadd_epi32(sums[2], sums[3]));
    __m128i low = _mm256_castsi256_si128(halves), high = _mm256_extracti128_si256(halves, 1);
    _mm_storeu_si128((void *)out, _mm_add_epi32(low, high));
#elif defined(__wasm_simd128__)
    typedef int32_t Sums __attribute__((vector_size(16)));
    Sums sums[ROWS_AT_ONCE] = {0};
    for (int i = 0; i < width; i += 8) {
        v128_t values = wasm_i16x8_load8x8(vector + i);
        for (int r = 0; r < ROWS_AT_ONCE; r++)
            sums[r] += wasm_i32x4_dot_i16x8(wasm_i16x8_load8x8(rows + r * width + i), values);
    }
    for (int r = 0; r < ROWS_AT_ONCE; r++)
        out[r] = sums[r][0] + sums[r][1] + sums[r][2] + sums[r][3];
#else
    for (int r = 0; r < ROWS_AT_ONCE; r++) {
        int32_t sum = 0;
        for (int i = 0; i < width; i++) sum += rows[r * width + i] * vector[i];
        out[r] = sum;
    }
#endif
}
