/* The loops for one type, included once for each. T is stored and W is computed with; LOAD and
 * STORE convert, if those differ. */
#ifndef LOAD
#define LOAD(value) ((W)(value))
#define STORE(value) ((T)(value))
#endif
#define TYPED(name) JOINED(name, T)
#define X(i) LOAD(x[(i)*stride])
#define Y(i) LOAD(y[(i)*stride])
#define EACH(statement)                                                                            \
    for (int64_t i = 0; i < n; i++)                                                                \
        statement;                                                                                 \
    break

static void TYPED(transpose_)(const T *restrict x, T *restrict z, int64_t rows, int64_t columns)
{
    enum { TILE = 32 };
    for (int64_t top = 0; top < rows; top += TILE)
        for (int64_t left = 0; left < columns; left += TILE)
            for (int64_t c = left; c < least_of(left + TILE, columns); c++)
                for (int64_t r = top; r < least_of(top + TILE, rows); r++)
                    z[c * rows + r] = x[r * columns + c];
}

/* Lanes let the compiler use vectors, and they are emptied before they lose precision. */
SPECIALISED double TYPED(sum_)(const T *x, const T *y, int64_t n, int64_t stride, bool dot)
{
    double total = 0;
    int64_t i = 0;
    while (i + LANES <= n) {
        W lane[LANES] = {0};
        for (const int64_t end = least_of(i + 4096, n); i + LANES <= end; i += LANES)
            for (int k = 0; k < LANES; k++)
                lane[k] += dot ? X(i + k) * Y(i + k) : X(i + k);
        for (int k = 0; k < LANES; k++)
            total += (double)lane[k];
    }
    for (; i < n; i++)
        total += (double)(dot ? X(i) * Y(i) : X(i));
    return total;
}

SPECIALISED W TYPED(max_)(const T *x, int64_t n, int64_t stride)
{
    W most = X(0), lane[LANES];
    int64_t i = 0;
    for (int k = 0; k < LANES; k++)
        lane[k] = most;
    for (; i + LANES <= n; i += LANES)
#pragma GCC unroll 1
        for (int k = 0; k < LANES; k++)
            lane[k] = X(i + k) > lane[k] ? X(i + k) : lane[k];
    for (int k = 0; i && k < LANES; k++)
        most = lane[k] > most ? lane[k] : most;
    for (; i < n; i++)
        most = X(i) > most ? X(i) : most;
    return most;
}

/* Finds the best block with vectors, and searches only that. */
SPECIALISED int64_t TYPED(argmax_)(const T *x, int64_t n, int64_t stride)
{
    enum { BLOCK = 2048 };
    W most = X(0);
    int64_t at = 0;
    for (int64_t i = 0; i < n; i += BLOCK) {
        const W here = TYPED(max_)(x + i * stride, least_of(BLOCK, n - i), stride);
        at = here > most ? i : at;
        most = here > most ? here : most;
    }
    while (X(at) != most)
        at++;
    return at;
}

SPECIALISED void TYPED(loop_)(const task *t, const T *restrict x, const T *restrict y,
                              void *restrict out, int64_t stride)
{
    const int64_t n = t->count;
    const uint64_t bins = (uint64_t)t->n[1];
    const W by = (W)t->n[1];
    T *z = out;
    int64_t *counts = out;
    __typeof__(_Generic((W)0, float : 0.0, default : (W)0)) running = 0;
    switch (t->kind) {
    case TASK_COPY: EACH(z[i * stride] = x[i * stride]);
    case TASK_PACK: EACH(z[i] = x[i * stride]);
    case TASK_UNPACK: EACH(z[i * stride] = x[i]);
    case TASK_FILL: EACH(z[i * stride] = 0);
    case TASK_TRANSPOSE: TYPED(transpose_)(x, z, t->n[0], t->n[1]); break;
    case TASK_PRODUCT: EACH(z[i * stride] = STORE(X(i) * Y(i)));
    case TASK_SELECT: EACH(z[i * stride] = STORE(X(i) > Y(i) ? X(i) - Y(i) : 0));
    case TASK_STENCIL: EACH(z[i * stride] = STORE(X(i) + X(i + 1) + X(i + 2)));
    case TASK_LOOKUP: EACH(z[i * stride] = y[(int64_t)X(i)]);
    case TASK_SCAN: EACH(z[i * stride] = STORE((W)(running += X(i))));
    case TASK_MULTIPLY: EACH(z[i * stride] = STORE(X(i) * by));
    case TASK_DIVIDE: EACH(z[i * stride] = STORE(LOAD(z[i * stride]) / by));
    case TASK_SUM: *(double *)out = TYPED(sum_)(x, y, n, stride, false); break;
    case TASK_DOT: *(double *)out = TYPED(sum_)(x, y, n, stride, true); break;
    case TASK_MAX: *(double *)out = (double)TYPED(max_)(x, n, stride); break;
    case TASK_ARGMAX: *counts = TYPED(argmax_)(x, n, stride); break;
    case TASK_HISTOGRAM:
        memset(counts, 0, bins * sizeof *counts);
        EACH(if ((uint64_t)X(i) < bins) counts[(uint64_t)X(i)]++);
#ifdef MATH
    case TASK_BINNED:
        memset(out, 0, bins * sizeof(double));
        EACH(if ((uint32_t)(int32_t)X(i) < bins)((double *)out)[(int32_t)X(i)] += Y(i));
    case TASK_MATH: EACH(z[i * stride] = MATH(exp)(-X(i)) * MATH(sqrt)(Y(i)) + MATH(sin)(X(i)));
#endif
    default: baseline_fail("a loop", "it has none for this type");
    }
}

static void TYPED(run_)(worker *w, const operands *at)
{
    if (w->task.stride == 1)
        TYPED(loop_)(&w->task, at->x, at->y, at->z, 1);
    else
        TYPED(loop_)(&w->task, at->x, at->y, at->z, STRIDE);
}

#undef T
#undef W
#undef LOAD
#undef STORE
#undef MATH
