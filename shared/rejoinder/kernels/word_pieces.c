// WordPiece: a word becomes the longest piece that it starts with, and then so does the rest.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    int32_t start, id;  // where its piece starts; -1 while the slot is free
} Slot;

typedef struct {
    const char *pieces;      // each ends with a zero
    const char *continuing;  // what a piece starts with, unless it starts a word
    Slot *slots;             // a hash table that is never full
    int32_t slot_count, longest_piece, longest_word, unknown;
} Vocabulary;

// The slot that has `piece`, or else the free one that would.
static Slot *slot_of(const Vocabulary *v, const char *piece) {
    uint32_t hash = 2166136261;  // FNV-1a
    for (const char *c = piece; *c; c++) hash = (hash ^ (uint8_t)*c) * 16777619;
    for (;; hash++) {
        Slot *slot = v->slots + hash % v->slot_count;
        if (slot->start < 0 || !strcmp(v->pieces + slot->start, piece)) return slot;
    }
}

void fill_slots(const Vocabulary *v, const int32_t *ids, int count) {
    for (int i = 0, start = 0; i < count; i++, start += strlen(v->pieces + start) + 1)
        *slot_of(v, v->pieces + start) = (Slot){start, ids[i]};
}

static int unknown(const Vocabulary *v, int32_t *ids) {
    *ids = v->unknown;
    return 1;
}

// `ids` has room for `length`. Returns how many it gets.
int split_word(const Vocabulary *v, const char *word, int length, int32_t *ids) {
    int characters = 0, count = 0;
    for (int i = 0; i < length; i++) characters += (word[i] & 0xc0) != 0x80;
    if (characters > v->longest_word || memchr(word, 0, length)) return unknown(v, ids);

    char wanted[strlen(v->continuing) + length + 1];
    for (int start = 0, size; start < length; start += size) {
        char *rest = wanted + strlen(strcpy(wanted, start ? v->continuing : ""));
        size = length - start < v->longest_piece ? length - start : v->longest_piece;
        memcpy(rest, word + start, size);
        for (; size; size--) {
            rest[size] = 0;
            const Slot *slot = slot_of(v, wanted);
            if (slot->start >= 0) {
                ids[count++] = slot->id;
                break;
            }
        }
        if (!size) return unknown(v, ids);
    }
    return count;
}

static bool is_in_word(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

// Words as BERT finds them, where each mark stands alone. Returns 0 for a text that BERT might
// change first: one with anything but printable ASCII in lower case.
int split_plain_text(const Vocabulary *v, const char *text, int length, int32_t *ids) {
    int count = 0;
    for (int start = 0, end; start < length; start = end) {
        uint8_t first = text[start];
        if (first < ' ' || first > '~' || (first >= 'A' && first <= 'Z')) return 0;
        end = start + 1;
        while (is_in_word(first) && end < length && is_in_word(text[end])) end++;
        if (first != ' ') count += split_word(v, text + start, end - start, ids + count);
    }
    return count;
}
