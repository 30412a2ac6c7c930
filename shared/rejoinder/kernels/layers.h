// What the networks are made of.
#pragma once
#include "common.h"
#include "lanes.h"

typedef struct {
    const int8_t *weights;  // a row for each output, padded with zeros to multiples of 16 by 64
    const float *scales, *biases;
} Layer;

static inline void apply(Layer layer, const float *in, int inputs, float *out, int outputs) {
    int width = (inputs + 63) / 64 * 64;
    int8_t levels[width];
    float stretch = 127 / largest_size(in, inputs), step = 1 / stretch;
    for (int i = 0; i < inputs; i++) levels[i] = (int32_t)rintf(in[i] * stretch);
    for (int i = inputs; i < width; i++) levels[i] = 0;

    int32_t sums[outputs + ROWS_AT_ONCE];
    for (int row = 0; row < outputs; row += ROWS_AT_ONCE)
        products(layer.weights + (size_t)row * width, levels, width, sums + row);
    for (int i = 0; i < outputs; i++) out[i] = sums[i] * step * layer.scales[i] + layer.biases[i];
}

// Lambert's continued fraction: within 0.0001 of tanh, and unlike it, vectorised.
static inline float squash(float x) {
    x = smaller(larger(x, -4.97f), 4.97f);
    float s = x * x;
    float numerator = 135135 + s * (17325 + s * (378 + s));
    return x * numerator / (135135 + s * (62370 + s * (3150 + s * 28)));
}

static inline float sigmoid(float x) { return 0.5f + 0.5f * squash(0.5f * x); }
