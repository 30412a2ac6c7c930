// The default encoders. Tests hold them to the torch networks in rejoinder_build/training.
#include <string.h>

#include "layers.h"

// compiled_encoder.py has the same sizes, and holds a model to them.
enum { VECTOR = 192, WORD_STATE = 128, TURN = 256, MEMORY = 256, MEMOS = 1024 };

// What a token adds to the word GRU's gates. Most tokens are common ones, so this is worth keeping.
typedef struct {
    int32_t token_plus_one;
    float gates[3 * WORD_STATE];
} Memo;

typedef struct {
    Layer from_token, from_word_state, mix;
    const int8_t *table;   // a row for each token, unless there are `codes`
    const uint8_t *codes;  // for each token, the rows of `table` that are the pieces of its own
    const float *token_weights, *norm_weights, *norm_biases;
    Memo *memos;  // MEMOS of them, at first all zero, and guarded by the GIL
    int32_t width, piece_width;
    float bag_gain;
} TurnEncoder;

typedef struct {
    TurnEncoder turn;  // of width VECTOR
    Layer from_turn, from_memory, context_head, reply_head;
    float bag_decay;
} ConversationEncoder;

typedef struct {
    TurnEncoder turn;
    Layer from_bag, head;
    int32_t meaning_width;
    float bag_share;
} QuestionEncoder;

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

static void to_unit(const float *vector, int width, float *unit) {
    float squares = 1e-24f;
    for (int i = 0; i < width; i++) squares += vector[i] * vector[i];
    for (int i = 0; i < width; i++) unit[i] = vector[i] / sqrtf(squares);
}

static inline void embed(const TurnEncoder *e, size_t token, float *restrict embedding) {
    if (!e->codes) {
        for (int i = 0; i < e->width; i++) embedding[i] = e->table[token * e->width + i];
        return;
    }
    int size = e->piece_width, pieces = e->width / size;
    for (int piece = 0; piece < pieces; piece++) {
        const int8_t *row = e->table + e->codes[token * pieces + piece] * size;
        for (int i = 0; i < size; i++) embedding[piece * size + i] = row[i];
    }
}

static void read_words(
    const TurnEncoder *e, const int32_t *tokens, int count, float *bag, float *out
) {
    int width = e->width;
    float *last = out, *mean = last + WORD_STATE, *peak = mean + WORD_STATE;
    float embedding[width], sum[width], own[3 * WORD_STATE];
    memset(sum, 0, sizeof sum);
    for (int i = 0; i < WORD_STATE; i++) last[i] = mean[i] = 0, peak[i] = -1;
    for (const int32_t *token = tokens; token < tokens + count; token++) {
        if (!e->codes) prefetch(e->table + (size_t)*token * width, width);
        prefetch(e->token_weights + *token, sizeof(float));
        prefetch(e->memos + *token % MEMOS, sizeof(Memo));
    }
    for (const int32_t *token = tokens; token < tokens + count; token++) {
        embed(e, *token, embedding);
        for (int i = 0; i < width; i++) sum[i] += e->token_weights[*token] * embedding[i];
        Memo *memo = e->memos + *token % MEMOS;
        if (memo->token_plus_one != *token + 1)
            apply(e->from_token, embedding, width, memo->gates, 3 * WORD_STATE);
        memo->token_plus_one = *token + 1;
        apply(e->from_word_state, last, WORD_STATE, own, 3 * WORD_STATE);
        recur(memo->gates, own, last, WORD_STATE);
        for (int i = 0; i < WORD_STATE; i++) {
            mean[i] += last[i] / count;
            peak[i] = larger(peak[i], last[i]);
        }
    }
    to_unit(sum, width, bag);
    for (int i = 0; i < width; i++) out[3 * WORD_STATE + i] = e->bag_gain * bag[i];
}

static void activate_and_normalise(const TurnEncoder *e, float *turn) {
    float mean = 0, variance = 1e-5f;
    for (int i = 0; i < TURN; i++)  // GELU, to within 0.001
        turn[i] *= sigmoid(turn[i] * (1.5957691f + 0.0713548f * turn[i] * turn[i]));
    for (int i = 0; i < TURN; i++) mean += turn[i] / TURN;
    for (int i = 0; i < TURN; i++) variance += (turn[i] - mean) * (turn[i] - mean) / TURN;
    for (int i = 0; i < TURN; i++)
        turn[i] = (turn[i] - mean) / sqrtf(variance) * e->norm_weights[i] + e->norm_biases[i];
}

// Tokens to a unit bag of their embeddings, and to a turn vector.
static void encode(const TurnEncoder *e, const int32_t *tokens, int count, float *bag, float *turn) {
    float features[3 * WORD_STATE + e->width];
    read_words(e, tokens, count, bag, features);
    apply(e->mix, features, 3 * WORD_STATE + e->width, turn, TURN);
    activate_and_normalise(e, turn);
}

static inline void correct(const float *bag, Layer head, const float *in, int inputs, float *out) {
    apply(head, in, inputs, out, VECTOR);
    for (int i = 0; i < VECTOR; i++) out[i] += bag[i];
    to_unit(out, VECTOR, out);
}

// Reads a turn into `state`. Work is saved for each null pointer; `context` needs a `state`.
void read_turn(
    const ConversationEncoder *e, const int32_t *tokens, int count,
    State *state, float *context, float *reply
) {
    float bag[VECTOR], both[MEMORY + TURN], *turn = both + MEMORY;
    encode(&e->turn, tokens, count, bag, turn);
    if (reply) correct(bag, e->reply_head, turn, TURN, reply);
    if (!state) return;

    float input[3 * MEMORY], own[3 * MEMORY];
    apply(e->from_turn, turn, TURN, input, 3 * MEMORY);
    apply(e->from_memory, state->memory, MEMORY, own, 3 * MEMORY);
    recur(input, own, state->memory, MEMORY);
    for (int i = 0; i < VECTOR; i++) state->bags[i] = e->bag_decay * state->bags[i] + bag[i];
    if (!context) return;

    memcpy(both, state->memory, sizeof state->memory);
    to_unit(state->bags, VECTOR, bag);
    correct(bag, e->context_head, both, MEMORY + TURN, context);
}

// `vector` gets the question's meaning, and then its bag.
void read_question(const QuestionEncoder *e, const int32_t *tokens, int count, float *vector) {
    int width = e->turn.width, meaning = e->meaning_width;
    float turn[TURN], correction[meaning], *bag = vector + meaning;
    encode(&e->turn, tokens, count, bag, turn);
    apply(e->from_bag, bag, width, vector, meaning);
    apply(e->head, turn, TURN, correction, meaning);
    for (int i = 0; i < meaning; i++) vector[i] += correction[i];
    to_unit(vector, meaning, vector);
    for (int i = 0; i < width; i++) bag[i] *= e->bag_share;
    to_unit(vector, meaning + width, vector);
}
