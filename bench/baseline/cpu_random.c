/* Random fills: Philox with vector libm, a tile at a time, or cuRAND's generators on the host. */
#include "baseline/cpu_task.h"

#ifdef BENCH_CUDA
#include "baseline/generators.h"
#endif

enum { TILE = WORDS / 2 };

/* Draws no more blocks than `count` words need. */
static inline void draw_words(worker *w, int64_t count, uint32_t words[WORDS])
{
    const uint64_t blocks = (uint64_t)(count + 3) / 4;
    philox_blocks(0, w->blocks_drawn, blocks, words);
    w->blocks_drawn += blocks;
}

/* Both are in (0, 1). */
/* NOLINTBEGIN(clang-analyzer-core.*): it cannot see that enough blocks are drawn. */
static inline float unit_float(const uint32_t *words, int64_t i)
{
    return (float)(int32_t)(words[i] >> 8 | 1) * 0x1p-24F;
}

static inline double unit_double(const uint32_t *words, int64_t i)
{
    return ((int32_t)(words[2 * i] >> 6) * 0x1p26 + (int32_t)(words[2 * i + 1] >> 6) + 0.5) *
           0x1p-52;
}
/* NOLINTEND(clang-analyzer-core.*) */

/* NOLINTBEGIN(readability-duplicate-include): each makes the fills of another type. */
#define T float
#define MATH(name) name##f
#include "baseline/cpu_random_typed.h"
#define T double
#define MATH(name) name
#include "baseline/cpu_random_typed.h"
/* NOLINTEND(readability-duplicate-include) */

/* By inversion, counting the steps of the distribution function that a word has passed. */
enum { POISSON_STEPS = 24 };

static void fill_poisson_steps(uint32_t *steps)
{
    double term = exp(-POISSON_MEAN), sum = 0;
    for (int k = 0; k < POISSON_STEPS; k++) {
        sum += term;
        term *= POISSON_MEAN / (k + 1.0);
        steps[k] = (uint32_t)fmin(sum * 0x1p32, UINT32_MAX);
    }
}

static inline int32_t poisson_of(const uint32_t *steps, uint32_t word)
{
    int32_t count = 0;
    for (int k = 0; k < POISSON_STEPS; k++)
        count += word > steps[k];
    return count;
}

/* Lemire's method, which looks for the rare word to reject only when a tile has one. */
static void bounded(worker *w, const uint32_t *words, int64_t n, int32_t *restrict values)
{
    const uint32_t threshold = (uint32_t)-INTEGERS % INTEGERS;
    uint32_t rejects = 0, again[WORDS];
    for (int64_t i = 0; i < n; i++) {
        values[i] = (int32_t)((uint64_t)words[i] * INTEGERS >> 32);
        rejects |= words[i] * INTEGERS < threshold;
    }
    for (int64_t i = 0; rejects && i < n; i++)
        for (again[0] = words[i]; again[0] * INTEGERS < threshold;) {
            draw_words(w, 1, again);
            values[i] = (int32_t)((uint64_t)again[0] * INTEGERS >> 32);
        }
}

static void tile_int32_t(worker *w, int64_t n, int32_t *restrict values)
{
    uint32_t words[WORDS];
    draw_words(w, n, words);
    if (w->task.kind == TASK_BITS)
        memcpy(values, words, (size_t)n * sizeof *words);
    else if (w->task.kind == TASK_INTEGER)
        bounded(w, words, n, values);
    else if (w->task.kind == TASK_POISSON)
        for (int64_t i = 0; i < n; i++)
            values[i] = poisson_of(w->own, words[i]);
    else
        for (int64_t i = 0; i < n; i++)
            values[i] = pick_outcome(w->own, words[i]);
}

/* Tiles of type W are stored as T, and made in place where they can be. */
#define FILL(T, W)                                                                                 \
    static void fill_##T(worker *w, const operands *at)                                            \
    {                                                                                              \
        const int64_t stride = w->task.stride;                                                     \
        const bool direct = stride == 1 && sizeof(T) == sizeof(W);                                 \
        for (int64_t done = 0; done < w->task.count; done += TILE) {                               \
            const int64_t n = least_of(TILE, w->task.count - done);                                \
            T *z = (T *)at->z + done * stride;                                                     \
            W tile[TILE];                                                                          \
            tile_##W(w, n, direct ? (W *)z : tile);                                                \
            for (int64_t i = 0; !direct && i < n; i++)                                             \
                z[i * stride] = (T)tile[i];                                                        \
        }                                                                                          \
    }
FILL(uint8_t, int32_t)
FILL(int32_t, int32_t)
FILL(int64_t, int32_t)
FILL(float, float)
FILL(double, double)

#ifdef BENCH_CUDA
static void fill_by_curand(worker *w, const operands *at)
{
    generate_uniform(w->own, &w->task, at->z);
}

static void close_generator(step *self)
{
    curandDestroyGenerator(((worker *)self)->own);
    free(self);
}

static step *start_generator(const task *t)
{
    worker *w = start_worker(t, fill_by_curand);
    curandGenerator_t generator = NULL;
    check_curand(curandCreateGeneratorHost(&generator, generator_of(t->kind)));
    w->own = generator;
    w->step.close = close_generator;
    return &w->step;
}
#endif

step *cpu_random(const task *t)
{
    static operation *const by_type[ELEMENTS] = {[U8] = fill_uint8_t,
                                                 [I32] = fill_int32_t,
                                                 [I64] = fill_int64_t,
                                                 [F32] = fill_float,
                                                 [F64] = fill_double};
#ifdef BENCH_CUDA
    if (t->kind >= TASK_XORWOW)
        return start_generator(t);
#endif
    worker *w = start_worker(t, by_type[t->type]);
    if (t->kind == TASK_POISSON)
        fill_poisson_steps(w->own = allocate(POISSON_STEPS, sizeof(uint32_t)));
    if (t->kind == TASK_DISCRETE)
        fill_alias_table(w->own = allocate(1, sizeof(alias_table)));
    return &w->step;
}
