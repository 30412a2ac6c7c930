// Four int8 rows times one vector: the encoder's inner loop, which compilers vectorise unevenly.
// `width` is a multiple of 64. The vector is 0 to 255, as VNNI multiplies signed bytes by unsigned.
#pragma once
#include <stdint.h>

#ifdef __AVX2__
#include <immintrin.h>

static inline void store_totals(const __m256i lanes[4], int32_t totals[4]) {
    __m256i halves = _mm256_hadd_epi32(
        _mm256_hadd_epi32(lanes[0], lanes[1]), _mm256_hadd_epi32(lanes[2], lanes[3])
    );
    __m128i low = _mm256_castsi256_si128(halves), high = _mm256_extracti128_si256(halves, 1);
    _mm_storeu_si128((void *)totals, _mm_add_epi32(low, high));
}
#endif

#ifdef __AVX512VNNI__
typedef uint8_t Level;

static inline void four_products(const int8_t *rows, const Level *vector, int width, int32_t *out) {
    __m512i sums[4] = {0};
    __m256i lanes[4];
    for (int i = 0; i < width; i += 64)
        for (int r = 0; r < 4; r++)
            sums[r] = _mm512_dpbusd_epi32(
                sums[r], _mm512_loadu_si512(vector + i), _mm512_loadu_si512(rows + r * width + i)
            );
    for (int r = 0; r < 4; r++) {
        __m256i low = _mm512_castsi512_si256(sums[r]), high = _mm512_extracti64x4_epi64(sums[r], 1);
        lanes[r] = _mm256_add_epi32(low, high);
    }
    store_totals(lanes, out);
}

#elif defined(__AVX2__)
typedef int16_t Level;

static inline void four_products(const int8_t *rows, const Level *vector, int width, int32_t *out) {
    __m256i lanes[4] = {0};
    for (int i = 0; i < width; i += 16)
        for (int r = 0; r < 4; r++) {
            __m256i row = _mm256_cvtepi8_epi16(_mm_loadu_si128((void *)(rows + r * width + i)));
            __m256i levels = _mm256_loadu_si256((void *)(vector + i));
            lanes[r] = _mm256_add_epi32(lanes[r], _mm256_madd_epi16(row, levels));
        }
    store_totals(lanes, out);
}

#else
typedef int16_t Level;

static inline void four_products(const int8_t *rows, const Level *vector, int width, int32_t *out) {
    for (int r = 0; r < 4; r++) {
        int32_t sum = 0;
        for (int i = 0; i < width; i++) sum += rows[r * width + i] * vector[i];
        out[r] = sum;
    }
}
#endif
