// The default conversation encoder: the graph of rejoinder_build/training/export.py, in one call.
#include <string.h>

#include "layers.h"

// compiled_encoder.py has the same sizes, and holds a model to them.
enum { VECTOR = 192, WORD_STATE = 128, TURN = 256, MEMORY = 256, MEMOS = 1024 };
enum { FEATURES = 3 * WORD_STATE + VECTOR };

// What a token adds to the word GRU's gates. Most tokens are common ones, so this is worth keeping.
typedef struct {
    int32_t token_plus_one;
    float gates[3 * WORD_STATE];
} Memo;

typedef struct {
    Layer from_token, from_word_state, mix, from_turn, from_memory, context_head, reply_head;
    const int8_t *table;
    const float *token_weights, *norm_weights, *norm_biases;
    Memo *memos;  // MEMOS of them, at first all zero, and guarded by the GIL
    float bag_gain, bag_decay;
} Encoder;

typedef struct {
    float memory[MEMORY], bags[VECTOR];
} State;

// One step of a GRU. `input` and `own` each hold the reset gate, the update gate and the candidate.
static inline void recur(const float *input, const float *own, float *restrict state, int size) {
    for (int i = 0; i < size; i++) {
        float reset = sigmoid(input[i] + own[i]);
        float update = sigmoid(input[size + i] + own[size + i]);
        float candidate = squash(input[2 * size + i] + reset * own[2 * size + i]);
        state[i] = candidate + update * (state[i] - candidate);
    }
}

static void to_unit(const float *vector, float *unit) {
    float squares = 1e-24f;
    for (int i = 0; i < VECTOR; i++) squares += vector[i] * vector[i];
    for (int i = 0; i < VECTOR; i++) unit[i] = vector[i] / sqrtf(squares);
}

static void read_words(const Encoder *e, const int32_t *tokens, int count, float *bag, float *out) {
    float *last = out, *mean = last + WORD_STATE, *peak = mean + WORD_STATE;
    float embedding[VECTOR], sum[VECTOR] = {0}, own[3 * WORD_STATE];
    for (int i = 0; i < WORD_STATE; i++) last[i] = mean[i] = 0, peak[i] = -1;
    for (const int32_t *token = tokens; token < tokens + count; token++) {
        prefetch(e->table + (size_t)*token * VECTOR, VECTOR);
        prefetch(e->token_weights + *token, sizeof(float));
        prefetch(e->memos + *token % MEMOS, sizeof(Memo));
    }
    for (const int32_t *token = tokens; token < tokens + count; token++) {
        for (int i = 0; i < VECTOR; i++) {
            embedding[i] = e->table[(size_t)*token * VECTOR + i];
            sum[i] += e->token_weights[*token] * embedding[i];
        }
        Memo *memo = e->memos + *token % MEMOS;
        if (memo->token_plus_one != *token + 1)
            apply(e->from_token, embedding, VECTOR, memo->gates, 3 * WORD_STATE);
        memo->token_plus_one = *token + 1;
        apply(e->from_word_state, last, WORD_STATE, own, 3 * WORD_STATE);
        recur(memo->gates, own, last, WORD_STATE);
        for (int i = 0; i < WORD_STATE; i++) {
            mean[i] += last[i] / count;
            peak[i] = larger(peak[i], last[i]);
        }
    }
    to_unit(sum, bag);
    for (int i = 0; i < VECTOR; i++) out[3 * WORD_STATE + i] = e->bag_gain * bag[i];
}

static void activate_and_normalise(const Encoder *e, float *turn) {
    float mean = 0, variance = 1e-5f;
    for (int i = 0; i < TURN; i++)  // GELU, to within 0.001
        turn[i] *= sigmoid(turn[i] * (1.5957691f + 0.0713548f * turn[i] * turn[i]));
    for (int i = 0; i < TURN; i++) mean += turn[i] / TURN;
    for (int i = 0; i < TURN; i++) variance += (turn[i] - mean) * (turn[i] - mean) / TURN;
    for (int i = 0; i < TURN; i++)
        turn[i] = (turn[i] - mean) / sqrtf(variance) * e->norm_weights[i] + e->norm_biases[i];
}

static inline void correct(const float *bag, Layer head, const float *in, int inputs, float *out) {
    apply(head, in, inputs, out, VECTOR);
    for (int i = 0; i < VECTOR; i++) out[i] += bag[i];
    to_unit(out, out);
}

// Reads a turn into `state`. Work is saved for each null pointer; `context` needs a `state`.
void read_turn(
    const Encoder *e, const int32_t *tokens, int count, State *state, float *context, float *reply
) {
    float bag[VECTOR], features[FEATURES], both[MEMORY + TURN], *turn = both + MEMORY;
    read_words(e, tokens, count, bag, features);
    apply(e->mix, features, FEATURES, turn, TURN);
    activate_and_normalise(e, turn);
    if (reply) correct(bag, e->reply_head, turn, TURN, reply);
    if (!state) return;

    float input[3 * MEMORY], own[3 * MEMORY];
    apply(e->from_turn, turn, TURN, input, 3 * MEMORY);
    apply(e->from_memory, state->memory, MEMORY, own, 3 * MEMORY);
    recur(input, own, state->memory, MEMORY);
    for (int i = 0; i < VECTOR; i++) state->bags[i] = e->bag_decay * state->bags[i] + bag[i];
    if (!context) return;

    memcpy(both, state->memory, sizeof state->memory);
    to_unit(state->bags, bag);
    correct(bag, e->context_head, both, MEMORY + TURN, context);
}
