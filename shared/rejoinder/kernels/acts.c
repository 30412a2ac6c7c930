// The network of text/acts.py. It is all in integers, so all machines agree.
#include "common.h"

// acts.py has the same sizes.
enum { TOKEN = 24, WINDOW = 5, FILTERS = 192, HIDDEN = 64, ACTS = 9 };

typedef struct {
    const int16_t *filters;
    const int8_t *hidden, *output;
    const int64_t *filter_floors, *hidden_floors, *bars;
} ActReader;

static inline int64_t at_least(int64_t floor, int64_t value) { return value > floor ? value : floor; }

static inline int64_t weigh(const int8_t *weights, const int64_t *values, int count) {
    int64_t sum = 0;
    for (int i = 0; i < count; i++) sum += weights[i] * values[i];
    return sum;
}

// `tokens` has a vector for each of `count`. Returns a bit for each act.
int read_acts(const ActReader *net, const int16_t *tokens, int count) {
    int64_t found[FILTERS], hidden[HIDDEN];
    for (int f = 0; f < FILTERS; f++) {
        const int16_t *filter = net->filters + f * WINDOW * TOKEN;
        found[f] = net->filter_floors[f];
        for (int start = 0; start + WINDOW <= count; start++) {
            int32_t response = 0;
            for (int i = 0; i < WINDOW * TOKEN; i++) response += filter[i] * tokens[start * TOKEN + i];
            found[f] = at_least(found[f], response);
        }
    }
    for (int h = 0; h < HIDDEN; h++)
        hidden[h] = at_least(net->hidden_floors[h], weigh(net->hidden + h * FILTERS, found, FILTERS));
    int acts = 0;
    for (int a = 0; a < ACTS; a++)
        acts |= (weigh(net->output + a * HIDDEN, hidden, HIDDEN) > net->bars[a]) << a;
    return acts;
}
