/* Copies in which one side is dense along the rows, and the other along the columns. */
#include "backend/cpu/cpu.h"

#include <string.h>

/* Every processor has vectors of this size, and can interleave two. */
enum { VECTOR = 16, AHEAD = 16 };
typedef uint8_t of_1 __attribute__((vector_size(VECTOR)));
typedef uint16_t of_2 __attribute__((vector_size(VECTOR)));
typedef uint32_t of_4 __attribute__((vector_size(VECTOR)));
typedef uint64_t of_8 __attribute__((vector_size(VECTOR)));

#ifdef __clang__
#define SHUFFLE(Type, a, b, ...) (of_1) __builtin_shufflevector((Type)(a), (Type)(b), __VA_ARGS__)
#else
#define SHUFFLE(Type, a, b, ...) (of_1) __builtin_shuffle((Type)(a), (Type)(b), (Type){__VA_ARGS__})
#endif
#define PAIRS_1(k, n) (k), (k) + (n)
#define PAIRS_2(k, n) PAIRS_1(k, n), PAIRS_1((k) + 1, n)
#define PAIRS_4(k, n) PAIRS_2(k, n), PAIRS_2((k) + 2, n)
#define PAIRS_8(k, n) PAIRS_4(k, n), PAIRS_4((k) + 4, n)
#define INTERLEAVE(size, half)                                                                     \
    case size:                                                                                     \
        out[0] = SHUFFLE(of_##size, a, b, PAIRS_##half(0, 2 * (half)));                            \
        out[1] = SHUFFLE(of_##size, a, b, PAIRS_##half(half, 2 * (half)));                         \
        break

TT_FN void interleave(of_1 *out, of_1 a, of_1 b, int64_t size)
{
    switch (size) {
        INTERLEAVE(1, 8);
        INTERLEAVE(2, 4);
        INTERLEAVE(4, 2);
    default: INTERLEAVE(8, 1);
    }
}

/* Interleaving the two halves of a square's rows, once for each bit of a row's number, transposes
 * it. */
TT_FN void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step,
                            int64_t size)
{
    const int64_t n = VECTOR / size;
    of_1 rows[VECTOR], next[VECTOR];
    TT_UNROLL
    for (int64_t k = 0; k < n; k++)
        memcpy(&rows[k], from + k * from_step, VECTOR);
    TT_UNROLL
    for (int round = 0; round < __builtin_ctzll((uint64_t)n); round++) {
        TT_UNROLL
        for (int64_t k = 0; k < n / 2; k++)
            interleave(&next[2 * k], rows[k], rows[k + n / 2], size);
        TT_UNROLL
        for (int64_t k = 0; k < n; k++)
            rows[k] = next[k];
    }
    TT_UNROLL
    for (int64_t k = 0; k < n; k++)
        memcpy(to + k * to_step, &rows[k], VECTOR);
}

/* A strip of columns stays in L1 while all of its cache lines are used. Its short rows are more
 * than the processor foresees, so they are fetched ahead. The last square along an axis steps back
 * to fit. */
TT_FN void transpose_blocks(const tt_transposition *t, int64_t size)
{
    const int64_t n = VECTOR / size, block = tt_max(32, TT_CACHE_LINE / size), rows = t->rows,
                  columns = t->columns, to_step = t->to_step, from_step = t->from_step;
    char *to = t->to;
    const char *from = t->from;
    for (int64_t left = 0; left < columns; left += block)
        for (int64_t r = 0; r < rows; r += n) {
            const int64_t row = tt_min(r, rows - n), right = tt_min(left + block, columns);
            for (int64_t k = 0; k < n && row + AHEAD + n <= rows; k++)
                for (int64_t byte = 0; byte <= block * size; byte += TT_CACHE_LINE)
                    __builtin_prefetch(
                        tt_advance(to, (row + AHEAD + k) * to_step + left * size + byte), 1);
            int64_t c = left;
            for (; c + n <= right; c += n)
                transpose_square(to + row * to_step + c * size, to_step,
                                 from + c * from_step + row * size, from_step, size);
            if (c < right)
                transpose_square(to + row * to_step + (right - n) * size, to_step,
                                 from + (right - n) * from_step + row * size, from_step, size);
        }
}

void tt_cpu_transpose(const tt_transposition *t)
{
    switch (tt_min(t->rows, t->columns) * t->size < VECTOR ? 0 : t->size) {
    case 1: transpose_blocks(t, 1); return;
    case 2: transpose_blocks(t, 2); return;
    case 4: transpose_blocks(t, 4); return;
    case 8: transpose_blocks(t, 8); return;
    case 16: transpose_blocks(t, 16); return;
    default: break;
    }
    enum { RUN = 2048 };
    for (int64_t left = 0; t->rows <= t->columns && left < t->columns; left += RUN)
        for (int64_t row = 0; row < t->rows; row++)
            tt_cpu_copy_run(t->to + row * t->to_step + left * t->size, t->size,
                            t->from + left * t->from_step + row * t->size, t->from_step, t->size,
                            tt_min(RUN, t->columns - left));
    for (int64_t top = 0; t->rows > t->columns && top < t->rows; top += RUN)
        for (int64_t column = 0; column < t->columns; column++)
            tt_cpu_copy_run(t->to + top * t->to_step + column * t->size, t->to_step,
                            t->from + column * t->from_step + top * t->size, t->size, t->size,
                            tt_min(RUN, t->rows - top));
}
