// Finds the best rows of some clusters, while reading few of their vectors.
//
// A scan is bound by memory, so each row has a sketch a sixth of its size: how far it goes along
// its cluster's axis, and the signs of what is left. That gives a ceiling on the row's cosine (as
// in RaBitQ: Gao and Long, 2024). Only rows whose ceiling beats the best so far are scored in full.
#include <float.h>
#include <stdbool.h>
#include <string.h>

#include "common.h"

enum {
    UNIT = 127,    // the length of a row
    STEPS = 8191,  // from zero to the largest value of a query
    PLANES = 4,
    // Rows that are skimmed, passed over and scored at a time.
    BLOCK = 64, STRIDE = 128, BATCH = 32
};

// An estimate's standard error, as a share of the row's size times the query's length off the axis.
#define ERROR 0.6f
#define CAUTION 2.6f  // standard errors, from an estimate up to its ceiling

typedef struct {
    int32_t rows, width;
    const int8_t *vectors;
    const uint32_t *kinds, *line_starts;
    const uint8_t *lines;
    int16_t *axis;
    float *along, *sizes;  // a row is about: along x axis + size x signs
    uint64_t *signs;       // the first 64 of every row, then the next 64 of every row, and so on
} Cluster;

typedef struct {
    int32_t cluster, row;
    float cosine;
} Found;

static inline int least(int a, int b) { return a < b ? a : b; }

// Rounds `values` to whole steps, and returns the size of a step.
static inline float to_steps(const float *values, int count, int16_t *steps) {
    float stretch = STEPS / largest_size(values, count);
    for (int i = 0; i < count; i++) steps[i] = (int32_t)rintf(values[i] * stretch);
    return 1 / stretch;
}

static inline int32_t dot(const int8_t *row, const int16_t *steps, int width) {
    int32_t sum = 0;
    for (int i = 0; i < width; i++) sum += row[i] * steps[i];
    return sum;
}

static float squared(const int16_t *steps, int width) {
    int64_t sum = 1;  // never zero, so that it can divide
    for (int i = 0; i < width; i++) sum += steps[i] * steps[i];
    return sum;
}

// Bit `plane` of up to 64 levels.
static inline uint64_t bits_of(const int32_t *levels, int count, int plane) {
    uint64_t bits = 0;
    for (int i = 0; i < least(count, 64); i++) bits |= (uint64_t)(levels[i] >> plane & 1) << i;
    return bits;
}

void sketch(const Cluster *c) {
    int width = c->width;
    float sum[width];
    memset(sum, 0, sizeof sum);
    for (size_t row = 0; row < (size_t)c->rows; row++)
        for (int i = 0; i < width; i++) sum[i] += c->vectors[row * width + i];
    to_steps(sum, width, c->axis);
    float axis_squared = squared(c->axis, width);
    for (size_t row = 0; row < (size_t)c->rows; row++) {
        const int8_t *vector = c->vectors + row * width;
        float along = c->along[row] = dot(vector, c->axis, width) / axis_squared;
        int32_t positive[width], squares = 0, sizes = 1;
        for (int i = 0; i < width; i++) {
            int32_t rest = rintf(4 * (vector[i] - along * c->axis[i]));  // in quarters
            positive[i] = rest > 0, squares += rest * rest, sizes += rest > 0 ? rest : -rest;
        }
        c->sizes[row] = squares / (4.0f * sizes);
        for (int i = 0; i < width; i += 64)
            c->signs[i / 64 * (size_t)c->rows + row] = bits_of(positive + i, width - i, 0);
    }
}

void score(const int8_t *vectors, int rows, const float *query, int width, float *cosines) {
    int16_t steps[width];
    float step = to_steps(query, width, steps) / UNIT;
    for (int row = 0; row < rows; row++, vectors += width) {
        prefetch(vectors + 4096, width);
        cosines[row] = dot(vectors, steps, width) * step;
    }
}

static void skim_one(const Cluster *c, const float *query, float *restrict ceilings) {
    int width = c->width, top = (1 << PLANES) - 1;
    float rest[width], on_axis = 0, squares = 0;
    for (int i = 0; i < width; i++) on_axis += query[i] * c->axis[i];
    float along = on_axis / squared(c->axis, width);
    for (int i = 0; i < width; i++) rest[i] = query[i] - along * c->axis[i];
    for (int i = 0; i < width; i++) squares += rest[i] * rest[i];

    // The rest of the query goes to 16 levels, and so to four planes of signs, worth 1, 2, 4 and 8.
    float step = largest_size(rest, width) / top;
    int32_t levels[width];
    uint64_t planes[(width + 63) / 64][PLANES];
    for (int i = 0; i < width; i++) levels[i] = rintf((rest[i] / step + top) / 2);
    for (int i = 0; i < width; i += 64)
        for (int p = 0; p < PLANES; p++) planes[i / 64][p] = bits_of(levels + i, width - i, p);

    float most = step * top * width + CAUTION * ERROR * sqrtf(squares);
    for (int start = 0; start < c->rows; start += BLOCK) {
        int count = least(BLOCK, c->rows - start);
        int64_t unlike[BLOCK] = {0};
        for (int word = 0; word * 64 < width; word++) {
            const uint64_t *signs = c->signs + (size_t)word * c->rows + start;
            prefetch(signs + 4 * BLOCK, BLOCK * sizeof *signs);
            for (int i = 0; i < count; i++)
                for (int p = 0; p < PLANES; p++)
                    unlike[i] += (int64_t)__builtin_popcountll(signs[i] ^ planes[word][p]) << p;
        }
        prefetch(c->along + start + 4 * BLOCK, BLOCK * sizeof(float));
        prefetch(c->sizes + start + 4 * BLOCK, BLOCK * sizeof(float));
        for (int i = 0, row = start; i < count; i++, row++) {
            float off_axis = c->sizes[row] * (most - 2 * step * (int32_t)unlike[i]);
            ceilings[row] = (c->along[row] * on_axis + off_axis + 0.5f) * (1.0f / UNIT);
        }
    }
}

// Here and below, `scores` has the rows of all the clusters, one cluster after another.
void skim(const Cluster *clusters, int count, const float *query, float *scores) {
    for (const Cluster *c = clusters; c < clusters + count; scores += c++->rows)
        skim_one(c, query, scores);
}

// The first row from `row` on whose score reaches `floor`, or else `rows`.
static inline int reaching(const float *scores, int row, int rows, float floor) {
    for (; row + STRIDE <= rows; row += STRIDE) {
        int first = STRIDE;
        for (int i = 0; i < STRIDE; i++)
            first = least(first, scores[row + i] >= floor ? i : STRIDE);
        if (first < STRIDE) return row + first;
    }
    while (row < rows && !(scores[row] >= floor)) row++;
    return row;
}

// Ties go by line, so that it does not matter which cluster holds a reply.
static bool precedes(const Cluster *clusters, Found a, Found b) {
    if (a.cosine != b.cosine) return a.cosine > b.cosine;
    const Cluster *x = clusters + a.cluster, *y = clusters + b.cluster;
    const uint32_t *at_x = x->line_starts + a.row, *at_y = y->line_starts + b.row;
    int shorter = least(at_x[1] - *at_x, at_y[1] - *at_y);
    return memcmp(x->lines + *at_x, y->lines + *at_y, shorter) < 0;
}

static inline const int8_t *vector_of(const Cluster *c, int row) {
    return c->vectors + (size_t)row * c->width;
}

static Found highest(const Cluster *clusters, int count, const float *scores) {
    Found best = {.row = -1, .cosine = -FLT_MAX};
    for (int number = 0; number < count; scores += clusters[number++].rows) {
        int rows = clusters[number].rows;
        for (int row = 0; (row = reaching(scores, row, rows, best.cosine)) < rows; row++) {
            Found found = {number, row, scores[row]};
            if (best.row < 0 || precedes(clusters, found, best)) best = found;
        }
    }
    return best;
}

// Turns each ceiling that could beat the best cosine into a cosine, and returns the best.
static Found settle(const Cluster *clusters, int count, const float *query, float *scores) {
    int width = clusters->width;
    int16_t steps[width];
    float step = to_steps(query, width, steps) / UNIT;

    // Starting from the highest ceiling leaves few others to score.
    Found best = highest(clusters, count, scores);
    if (best.row < 0) return best;
    float ceiling = best.cosine;
    best.cosine = dot(vector_of(clusters + best.cluster, best.row), steps, width) * step;
    if (best.cosine == ceiling) return best;

    for (int number = 0; number < count; scores += clusters[number++].rows) {
        const Cluster *c = clusters + number;
        for (int row = 0; row < c->rows;) {
            int batch[BATCH], size = 0;
            while (size < BATCH && (row = reaching(scores, row, c->rows, best.cosine)) < c->rows) {
                prefetch(vector_of(c, row), width);
                batch[size++] = row++;
            }
            for (const int *each = batch; each < batch + size; each++) {
                scores[*each] = dot(vector_of(c, *each), steps, width) * step;
                Found found = {number, *each, scores[*each]};
                if (precedes(clusters, found, best)) best = found;
            }
        }
    }
    return best;
}

// Takes a row out of the search, alone or with all its cluster's rows of the same kind.
void strike(const Cluster *clusters, const Found *found, bool whole_kind, float *restrict scores) {
    const Cluster *c = clusters;
    while (c < clusters + found->cluster) scores += c++->rows;
    uint32_t kind = c->kinds[found->row];
    scores[found->row] = -INFINITY;
    if (whole_kind)
        for (int row = 0; row < c->rows; row++)
            scores[row] = c->kinds[row] == kind ? -INFINITY : scores[row];
}

static float cosine_between(const Cluster *clusters, Found a, Found b) {
    const int8_t *x = vector_of(clusters + a.cluster, a.row);
    const int8_t *y = vector_of(clusters + b.cluster, b.row);
    int32_t sum = 0;
    for (int i = 0; i < clusters->width; i++) sum += x[i] * y[i];
    return (float)sum / (UNIT * UNIT);
}

// The best row left whose cosine with each of the `offered` rows is under `alike`, if there is one.
// With a `query` the scores come from `skim`, and without one from `score`.
bool find_next(
    const Cluster *clusters, int count, const float *query, float *scores,
    const Found *offered, int offered_count, float alike, Found *found
) {
    while (true) {
        *found = query ? settle(clusters, count, query, scores) : highest(clusters, count, scores);
        if (found->row < 0) return false;
        int other = 0;
        while (other < offered_count && cosine_between(clusters, *found, offered[other]) < alike)
            other++;
        if (other == offered_count) return true;
        strike(clusters, found, true, scores);
    }
}
