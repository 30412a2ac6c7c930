// WordPiece: a word becomes the longest piece that it starts with, and then so does the rest.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *pieces;  // sorted, in `width` bytes each, the last of which is always zero
    const int32_t *ids;
    const char *continuing;  // what each piece starts with that does not start a word
    int32_t count, width;
} Vocabulary;

static int compare(const void *a, const void *b) { return strcmp(a, b); }

// `ids` has room for `length`. Returns how many it gets, or 0 if no pieces make up the word.
int split_word(const Vocabulary *v, const char *word, int length, int32_t *ids) {
    if (memchr(word, 0, length)) return 0;
    int count = 0;
    for (int start = 0, size; start < length; start += size) {
        int mark = start ? strlen(v->continuing) : 0, room = v->width - 1 - mark;
        if (room < 1) return 0;
        size = length - start < room ? length - start : room;
        char wanted[v->width];
        memcpy(wanted, v->continuing, mark);
        memcpy(wanted + mark, word + start, size);
        const char *found = NULL;
        for (; size; size--) {
            wanted[mark + size] = 0;
            if ((found = bsearch(wanted, v->pieces, v->count, v->width, compare))) break;
        }
        if (!found) return 0;
        ids[count++] = v->ids[(found - v->pieces) / v->width];
    }
    return count;
}
