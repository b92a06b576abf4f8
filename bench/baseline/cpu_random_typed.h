/* Tiles of real random values, included once for each type T, whose libm functions MATH names. */
#define TYPED(name) JOINED(name, T)

static inline void TYPED(uniforms_)(worker *w, int64_t n, T *restrict values)
{
    uint32_t words[WORDS];
    draw_words(w, n * (int64_t)sizeof(T) / 4, words);
    for (int64_t i = 0; i < n; i++)
        values[i] = TYPED(unit_)(words, i);
}

/* A cosine would be merged with the sine into a call that does not vectorise. */
/* NOLINTBEGIN(clang-analyzer-core.*): it cannot see that an even count of uniforms is drawn. */
static void TYPED(normals_)(worker *w, int64_t n, T *restrict values)
{
    const int64_t pairs = (n + 1) / 2;
    T u[TILE], second[TILE / 2];
    TYPED(uniforms_)(w, 2 * pairs, u);
    for (int64_t i = 0; i < pairs; i++) {
        const T radius = MATH(sqrt)(-2 * MATH(log)(u[i])), angle = u[pairs + i] * (T)(2 * M_PI);
        values[i] = radius * MATH(sin)(angle);
        second[i] = radius * MATH(sin)(angle + (T)M_PI_2);
    }
    memcpy(values + pairs, second, (size_t)(n - pairs) * sizeof *values);
}
/* NOLINTEND(clang-analyzer-core.*) */

/* Marsaglia and Tsang. Each round tries once for every value that is still missing. */
static void TYPED(gammas_)(worker *w, int64_t n, T *restrict values)
{
    for (int64_t done = 0; done < n;) {
        T z[TILE], u[TILE];
        const int64_t tries = n - done;
        TYPED(normals_)(w, tries, z);
        TYPED(uniforms_)(w, tries, u);
        for (int64_t i = 0; i < tries; i++)
            done += GAMMA_ACCEPTS(T, MATH(log), z[i], u[i], values[done]);
    }
}

static void TYPED(tile_)(worker *w, int64_t n, T *restrict values)
{
    T other[TILE];
    switch (w->task.kind) {
    case TASK_UNIFORM: TYPED(uniforms_)(w, n, values); break;
    case TASK_NORMAL: TYPED(normals_)(w, n, values); break;
    case TASK_GAMMA: TYPED(gammas_)(w, n, values); break;
    case TASK_LOGNORMAL:
        TYPED(normals_)(w, n, values);
        for (int64_t i = 0; i < n; i++)
            values[i] = MATH(exp)(values[i]);
        break;
    case TASK_EXPONENTIAL:
        TYPED(uniforms_)(w, n, values);
        for (int64_t i = 0; i < n; i++)
            values[i] = -MATH(log)(values[i]);
        break;
    case TASK_CAUCHY:
        TYPED(uniforms_)(w, n, values);
        for (int64_t i = 0; i < n; i++)
            values[i] = MATH(tan)((T)M_PI * (values[i] - (T)0.5));
        break;
    default:
        TYPED(gammas_)(w, n, values);
        TYPED(gammas_)(w, n, other);
        for (int64_t i = 0; i < n; i++)
            values[i] /= values[i] + other[i];
    }
}

#undef T
#undef MATH
