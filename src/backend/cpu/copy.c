/* Copies between strided views. */
#include "backend/cpu/cursor.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Only whole cache lines go past the caches, since a part of one costs a trip to memory. */
static void stream_bytes(char *to, const char *from, int64_t bytes)
{
    int64_t done = 0;
#ifdef __SSE2__
    done = tt_min(bytes, (int64_t)(-(uintptr_t)to % TT_CACHE_LINE));
    if (done)
        memcpy(to, from, (size_t)done);
    for (; done + TT_CACHE_LINE <= bytes; done += TT_CACHE_LINE)
        for (int64_t at = done; at < done + TT_CACHE_LINE; at += 16)
            _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
#endif
    if (done < bytes)
        memcpy(to + done, from + done, (size_t)(bytes - done));
}

void tt_cpu_end_streaming(void)
{
#ifdef __SSE2__
    _mm_sfence();
#endif
}

/* Short rows that lie far apart are more than the processor foresees, so they are fetched ahead. */
void tt_cpu_copy_grid(const tt_grid_copy *c, tt_grid_way way)
{
    enum { AHEAD = 8, SHORT_ROW = 1024 };
    const bool dense = c->column_step == c->size, one_run = dense &&
                                                            c->row_step == c->columns * c->size &&
                                                            c->tile_step == c->row_step;
    const int64_t rows = one_run ? 1 : c->rows,
                  columns = one_run ? c->rows * c->columns : c->columns, bytes = columns * c->size;
    const bool streams =
                   dense && way == TT_PAST_CACHES &&
                   (bytes > SHORT_ROW ||
                    ((uintptr_t)c->memory | (uint64_t)(c->row_step | bytes)) % TT_CACHE_LINE == 0),
               fetches = dense && bytes <= SHORT_ROW && !streams;

    for (int64_t row = 0; row < rows; row++) {
        char *memory = c->memory + row * c->row_step, *tile = c->tile + row * c->tile_step;
        for (int64_t byte = 0; fetches && row + AHEAD < rows && byte < bytes; byte += TT_CACHE_LINE)
            __builtin_prefetch(memory + AHEAD * c->row_step + byte);

        if (streams)
            stream_bytes(memory, tile, bytes);
        else if (way == TT_TO_TILE)
            tt_cpu_copy_run(tile, c->size, memory, c->column_step, c->size, columns);
        else
            tt_cpu_copy_run(memory, c->column_step, tile, c->size, c->size, columns);
    }
}

/* The step between a cursor's next `rows` runs of `columns`, if they are evenly spaced; else 0. */
static int64_t row_step(const tt_cursor *c, int64_t rows, int64_t columns)
{
    const int outer = c->axes - 2;
    if (tt_cursor_run(c) >= rows * columns)
        return columns * tt_cursor_inner(c)->stride;
    return tt_cursor_inner(c)->extent == columns && tt_cursor_run(c) == columns && outer >= 0 &&
                   c->axis[outer].extent - c->at[outer] >= rows
               ? c->axis[outer].stride
               : 0;
}

/* Copies whole rows at once if one side is dense across them, and returns how many. */
static int64_t transpose_rows(const tt_cursor *from, const tt_cursor *to, int64_t size,
                              int64_t columns, int64_t left)
{
    const bool gathers = tt_cursor_inner(to)->stride == size;
    const tt_cursor *across = gathers ? from : to, *along = gathers ? to : from;
    const int outer = across->axes - 2;
    if (outer < 0 || columns == 0 || across->axis[outer].stride != size ||
        tt_cursor_inner(along)->stride != size)
        return 0;
    const int64_t rows = tt_min(across->axis[outer].extent - across->at[outer], left / columns),
                  step = row_step(along, rows, columns), leap = tt_cursor_inner(across)->stride;
    if (!step || row_step(across, rows, columns) != size)
        return 0;
    tt_cpu_transpose(
        gathers ? &(tt_transposition){to->address, from->address, rows, columns, step, leap, size}
                : &(tt_transposition){to->address, from->address, columns, rows, leap, step, size});
    return rows;
}

/* Past `rows` runs, which row_step has found to be evenly spaced. */
static void skip_rows(tt_cursor *c, int64_t rows, int64_t columns)
{
    const int outer = c->axes - 2;
    if (tt_cursor_run(c) < rows * columns) {
        c->at[outer] += rows - 1;
        c->address += (rows - 1) * c->axis[outer].stride;
        rows = 1;
    }
    tt_cursor_advance(c, rows * columns);
}

void tt_cpu_copy_view(const tt_view_copy *copy)
{
    const int64_t size = tt_size_of(copy->from->type);
    if (copy->count == 0)
        return;
    if (copy->from->axes == 1 && copy->to->axes == 1) {
        const int64_t from_stride = copy->from->axis->stride, to_stride = copy->to->axis->stride;
        tt_cpu_copy_run(tt_advance(copy->to->data, copy->to_first * to_stride), to_stride,
                        tt_advance(copy->from->data, copy->from_first * from_stride), from_stride,
                        size, copy->count);
        return;
    }
    tt_cursor from, to;
    tt_cursor_start(&from, copy->from, copy->from_first);
    tt_cursor_start(&to, copy->to, copy->to_first);
    for (int64_t left = copy->count; left > 0;) {
        const int64_t columns = tt_min(left, tt_min(tt_cursor_run(&from), tt_cursor_run(&to))),
                      transposed = transpose_rows(&from, &to, size, columns, left),
                      rows = tt_max(transposed, 1);
        if (!transposed)
            tt_cpu_copy_run(to.address, tt_cursor_inner(&to)->stride, from.address,
                            tt_cursor_inner(&from)->stride, size, columns);
        skip_rows(&from, rows, columns);
        skip_rows(&to, rows, columns);
        left -= rows * columns;
    }
}
