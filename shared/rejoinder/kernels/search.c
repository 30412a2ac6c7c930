// Finds the best rows of some clusters, while reading few of their vectors.
//
// A scan is bound by memory, so each row has a sketch a sixth of its size: how far it goes along
// its cluster's axis, and the signs of what is left. That gives a ceiling on the row's cosine (as
// in RaBitQ: Gao and Long, 2024). Only rows whose ceiling beats the best so far are scored in full.
#include <float.h>
#include <stdbool.h>
#include <string.h>

#include "common.h"
#include "lanes.h"

enum {
    UNIT = 127,    // the length of a row
    STEPS = 8191,  // from zero to the largest value of a query
    TOP = 15,      // the highest level of a query in an estimate
    // Rows that are passed over and scored at a time.
    STRIDE = 128, BATCH = 32
};

// An estimate's standard error, as a share of the row's size times the query's length off the axis.
#define ERROR 0.6f
#define CAUTION 2.6f  // standard errors, from an estimate up to its ceiling

typedef struct {
    int32_t rows, width;
    const int8_t *vectors;
    const uint32_t *groups, *line_starts;
    const uint8_t *lines;
    const float *priors;  // each is added to its row's cosine
    int16_t *axis;
    float *along, *sizes;  // a row is about: along x axis + size x signs
    Bytes *signs;          // 8 of each of LANES rows, then the next 8 of those rows, and so on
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

// A block's first half takes the even lanes, and its second half the odd ones.
static inline int lane_of(int row) { return row % (LANES / 2) * 2 + row % LANES / (LANES / 2); }

void sketch(const Cluster *c) {
    int width = c->width, bytes = (width + 7) / 8;
    float sum[width];
    memset(sum, 0, sizeof sum);
    for (size_t row = 0; row < (size_t)c->rows; row++)
        for (int i = 0; i < width; i++) sum[i] += c->vectors[row * width + i];
    to_steps(sum, width, c->axis);
    float axis_squared = squared(c->axis, width);
    for (size_t row = 0; row < (size_t)c->rows; row++) {
        const int8_t *vector = c->vectors + row * width;
        float along = c->along[row] = dot(vector, c->axis, width) / axis_squared;
        uint8_t positive[8 * bytes];
        memset(positive, 0, sizeof positive);
        int32_t squares = 0, sizes = 1;
        for (int i = 0; i < width; i++) {
            int32_t rest = rintf(4 * (vector[i] - along * c->axis[i]));  // in quarters
            positive[i] = rest > 0, squares += rest * rest, sizes += rest > 0 ? rest : -rest;
        }
        c->sizes[row] = squares / (4.0f * sizes);
        for (int byte = 0; byte < bytes; byte++) {
            uint8_t bits = 0;
            for (int bit = 0; bit < 8; bit++) bits |= positive[8 * byte + bit] << bit;
            c->signs[row / LANES * bytes + byte][lane_of(row)] = bits;
        }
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

// For each four levels, and each way that four signs can fall, how far the two are apart.
static void tabulate(const uint8_t *levels, int count, uint8_t tables[][16]) {
    typedef uint8_t Table __attribute__((vector_size(16), aligned(1), may_alias));
    const Table signs = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (int i = 0; i < count; i++) {
        Table apart = {0};
        for (int bit = 0; bit < 4; bit++) apart += (signs >> bit & 1) * TOP ^ levels[4 * i + bit];
        *(Table *)tables[i] = apart;
    }
}

static void estimate_one(const Cluster *c, const float *query, float *restrict ceilings) {
    int width = c->width, bytes = (width + 7) / 8;
    float rest[width], on_axis = 0, squares = 0;
    for (int i = 0; i < width; i++) on_axis += query[i] * c->axis[i];
    float along = on_axis / squared(c->axis, width);
    for (int i = 0; i < width; i++) rest[i] = query[i] - along * c->axis[i];
    for (int i = 0; i < width; i++) squares += rest[i] * rest[i];

    float step = largest_size(rest, width) / TOP;
    uint8_t levels[8 * bytes], tables[2 * bytes][16];
    memset(levels, 0, sizeof levels);
    for (int i = 0; i < width; i++) levels[i] = (int32_t)rintf((rest[i] / step + TOP) / 2);
    tabulate(levels, 2 * bytes, tables);

    float most = step * TOP * width + CAUTION * ERROR * sqrtf(squares);
    const Bytes *signs = c->signs;
    for (int start = 0; start < c->rows; start += LANES) {
        union { Shorts halves[2]; uint16_t rows[LANES]; } apart = {0};
        for (int byte = 0; byte < bytes; byte++, signs++) {
            __builtin_prefetch(signs + 64);
            Bytes low = look_up(tables[2 * byte], *signs & 15);
            Shorts both = (Shorts)(low + look_up(tables[2 * byte + 1], *signs >> 4));
            apart.halves[0] += both & 255, apart.halves[1] += both >> 8;
        }
        for (int i = 0, row = start; i < least(LANES, c->rows - start); i++, row++) {
            float off_axis = c->sizes[row] * (most - 2 * step * apart.rows[i]);
            ceilings[row] = (c->along[row] * on_axis + off_axis + 0.5f) * (1.0f / UNIT);
            ceilings[row] += c->priors[row];
        }
    }
}

// Here and below, `scores` has the rows of all the clusters, one cluster after another.
void estimate(const Cluster *clusters, int count, const float *query, float *scores) {
    for (const Cluster *c = clusters; c < clusters + count; scores += c++->rows)
        estimate_one(c, query, scores);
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

static inline float exact(const Cluster *c, int row, const int16_t *steps, float step) {
    return dot(vector_of(c, row), steps, c->width) * step + c->priors[row];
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
static Found rescore(const Cluster *clusters, int count, const float *query, float *scores) {
    int width = clusters->width;
    int16_t steps[width];
    float step = to_steps(query, width, steps) / UNIT;

    // Starting from the highest ceiling leaves few others to score.
    Found best = highest(clusters, count, scores);
    if (best.row < 0) return best;
    float ceiling = best.cosine;
    best.cosine = exact(clusters + best.cluster, best.row, steps, step);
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
                scores[*each] = exact(c, *each, steps, step);
                Found found = {number, *each, scores[*each]};
                if (precedes(clusters, found, best)) best = found;
            }
        }
    }
    return best;
}

// Takes a row out of the search, alone or with all its cluster's rows of the same group.
void mask(const Cluster *clusters, const Found *found, bool whole_group, float *restrict scores) {
    const Cluster *c = clusters;
    while (c < clusters + found->cluster) scores += c++->rows;
    uint32_t group = c->groups[found->row];
    scores[found->row] = -INFINITY;
    if (whole_group)
        for (int row = 0; row < c->rows; row++)
            scores[row] = c->groups[row] == group ? -INFINITY : scores[row];
}

static float cosine_between(const Cluster *clusters, Found a, Found b) {
    const int8_t *x = vector_of(clusters + a.cluster, a.row);
    const int8_t *y = vector_of(clusters + b.cluster, b.row);
    int32_t sum = 0;
    for (int i = 0; i < clusters->width; i++) sum += x[i] * y[i];
    return (float)sum / (UNIT * UNIT);
}

// The best row left whose cosine with each of the `offered` rows is under `alike`, if there is one.
// With a `query` the scores come from `estimate`, and without one from `score`.
bool find_next(
    const Cluster *clusters, int count, const float *query, float *scores,
    const Found *offered, int offered_count, float alike, Found *found
) {
    while (true) {
        *found = query ? rescore(clusters, count, query, scores) : highest(clusters, count, scores);
        if (found->row < 0) return false;
        int other = 0;
        while (other < offered_count && cosine_between(clusters, *found, offered[other]) < alike)
            other++;
        if (other == offered_count) return true;
        mask(clusters, found, true, scores);
    }
}
