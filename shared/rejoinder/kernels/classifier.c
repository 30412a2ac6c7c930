// The network of text/classifier.py. Every value is a whole number, so all machines agree.
#include "common.h"

// The numbers that a filter sees: its window of tokens, times a token's width.
enum { FILTER_WIDTH = 120 };

typedef struct {
    const int16_t *filters;        // a row for each filter
    const int8_t *hidden, *output;  // a row for each input
    const double *filter_biases, *hidden_biases, *output_biases;
    double mean_gain;  // zero if the hidden layer does not read the mean token
    int32_t token_width, filter_count, units, outputs;
} Classifier;

static inline double rectified(double value) { return value > 0 ? value : 0; }

static int32_t strongest_response(
    const int16_t *filter, const int16_t *tokens, int count, int token_width
) {
    int32_t strongest = INT32_MIN;
    for (int start = 0; start + FILTER_WIDTH <= count * token_width; start += token_width) {
        int32_t response = 0;
        for (int i = 0; i < FILTER_WIDTH; i++) response += filter[i] * tokens[start + i];
        strongest = response > strongest ? response : strongest;
    }
    return strongest;
}

static inline void add_row(const int8_t *row, double factor, double *restrict sums, int count) {
    if (factor == 0) return;
    for (int i = 0; i < count; i++) sums[i] += factor * row[i];
}

// `tokens` has a vector for each of `count` tokens.
void classify(const Classifier *net, const int16_t *tokens, int count, double *logits) {
    int width = net->token_width, units = net->units;
    double hidden[units];
    for (int i = 0; i < units; i++) hidden[i] = net->hidden_biases[i];

    const int8_t *row = net->hidden;
    for (int f = 0; f < net->filter_count; f++, row += units) {
        int32_t response = strongest_response(net->filters + f * FILTER_WIDTH, tokens, count, width);
        add_row(row, rectified(response + net->filter_biases[f]), hidden, units);
    }
    for (int i = 0; net->mean_gain && i < width; i++, row += units) {
        int32_t sum = 0;
        for (int token = 0; token < count; token++) sum += tokens[token * width + i];
        add_row(row, rint(sum * (net->mean_gain / count)), hidden, units);
    }

    for (int i = 0; i < net->outputs; i++) logits[i] = net->output_biases[i];
    for (int unit = 0; unit < units; unit++)
        add_row(net->output + unit * net->outputs, rectified(hidden[unit]), logits, net->outputs);
}
