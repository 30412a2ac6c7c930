// What the networks are made of.
#pragma once
#include "common.h"

typedef struct {
    const int8_t *weights;  // a row for each output, and rows of zeros up to a multiple of four
    const int32_t *row_sums;
    const float *scales, *biases;
} Layer;

static inline void apply(Layer layer, const float *in, int inputs, float *out, int outputs) {
    // Processors multiply signed bytes by unsigned ones quickest, so the input is raised by 128.
    uint8_t raised[inputs];
    float stretch = 127 / largest_size(in, inputs), step = 1 / stretch;
    for (int i = 0; i < inputs; i++) raised[i] = (int32_t)rintf(in[i] * stretch) + 128;

    int32_t sums[outputs + 3];
    for (int row = 0; row < outputs; row += 4) {
        const int8_t *rows = layer.weights + (size_t)row * inputs;
        prefetch(rows + 4096, 4 * inputs);
        int32_t a = 0, b = 0, c = 0, d = 0;
        for (int i = 0; i < inputs; i++) {
            a += raised[i] * rows[i];
            b += raised[i] * rows[inputs + i];
            c += raised[i] * rows[2 * inputs + i];
            d += raised[i] * rows[3 * inputs + i];
        }
        sums[row] = a, sums[row + 1] = b, sums[row + 2] = c, sums[row + 3] = d;
    }
    for (int i = 0; i < outputs; i++)
        out[i] = (sums[i] - 128 * layer.row_sums[i]) * step * layer.scales[i] + layer.biases[i];
}

// Lambert's continued fraction: within 0.0001 of tanh, and unlike it, vectorised.
static inline float squash(float x) {
    x = smaller(larger(x, -4.97f), 4.97f);
    float s = x * x;
    float numerator = 135135 + s * (17325 + s * (378 + s));
    return x * numerator / (135135 + s * (62370 + s * (3150 + s * 28)));
}

static inline float sigmoid(float x) { return 0.5f + 0.5f * squash(0.5f * x); }
