// Undoes the prediction in release/vector_coding.py, which says what the arrays are.
#include <stddef.h>
#include <stdint.h>

enum { SHIFT = 6, TILE = 64 };

void add_predictions(
    const int8_t *residuals, const int8_t *weights, const int16_t *offsets,
    int rows, int width, int8_t *vectors
) {
    // A column needs all those before it, so the work is shared between a tile's rows instead.
    for (int start = 0; start < rows; start += TILE) {
        int count = rows - start < TILE ? rows - start : TILE;
        int8_t known[width][TILE];
        for (int column = 0; column < width; column++) {
            uint16_t sums[TILE];  // they wrap around, as they did in coding
            for (int i = 0; i < TILE; i++) sums[i] = offsets[column];
            for (int earlier = 0; earlier < column; earlier++) {
                int16_t weight = weights[column * width + earlier];
                for (int i = 0; i < TILE; i++) sums[i] += weight * known[earlier][i];
            }
            const int8_t *own = residuals + (size_t)column * rows + start;
            for (int i = 0; i < TILE; i++) known[column][i] = sums[i] >> SHIFT;
            for (int i = 0; i < count; i++) known[column][i] += own[i];
        }
        for (int i = 0; i < count; i++)
            for (int column = 0; column < width; column++)
                vectors[(size_t)(start + i) * width + column] = known[column][i];
    }
}
