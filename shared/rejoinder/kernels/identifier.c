// The cluster identifier: two layers, from a context vector to a chance for each cluster.
#include "layers.h"

typedef struct {
    Layer hidden, output;
    int32_t inputs, units, outputs;
} Identifier;

void identify(const Identifier *net, const float *context, float *probabilities) {
    float hidden[net->units];
    apply(net->hidden, context, net->inputs, hidden, net->units);
    for (int i = 0; i < net->units; i++) hidden[i] = larger(hidden[i], 0);
    apply(net->output, hidden, net->units, probabilities, net->outputs);
    for (int i = 0; i < net->outputs; i++) probabilities[i] = sigmoid(probabilities[i]);
}
