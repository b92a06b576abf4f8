/* The sweep's single operations, described for a baseline: any of several types, on arrays that the
 * caller owns. */
#ifndef TUTTI_BENCH_TASK_H
#define TUTTI_BENCH_TASK_H

#include "baseline/baseline.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum element { U8, I16, I32, I64, F16, BF16, F32, F64, C64, C128, ELEMENTS } element;

/* The inputs are x and y, and the output is z. */
typedef enum task_kind {
    TASK_COPY,
    TASK_PACK,      /* z is dense */
    TASK_UNPACK,    /* x is dense */
    TASK_TRANSPOSE, /* x is n[0] by n[1] */
    TASK_FILL,      /* with zeros */
    TASK_UPLOAD,    /* x is in host memory */
    TASK_DOWNLOAD,  /* z is */
    TASK_PRODUCT,   /* if complex and dense, x may be z */
    TASK_SELECT,
    TASK_MATH,
    TASK_STENCIL,   /* of x, which has two more elements */
    TASK_LOOKUP,    /* of x in the n[1] elements of y */
    TASK_SUM,       /* z is one f64 */
    TASK_DOT,       /* likewise */
    TASK_MAX,       /* likewise */
    TASK_ARGMAX,    /* z is one i64 */
    TASK_HISTOGRAM, /* z is n[1] i64 */
    TASK_BINNED,    /* z is n[1] f64, the sums of y in the bins that x names */
    TASK_SCAN,
    TASK_MULTIPLY, /* x by n[1]; this and the next are for the CPU alone */
    TASK_DIVIDE,   /* z by n[1] */

    TASK_BITS,
    TASK_INTEGER, /* below INTEGERS */
    TASK_UNIFORM,
    TASK_NORMAL,
    TASK_LOGNORMAL,
    TASK_EXPONENTIAL,
    TASK_CAUCHY,
    TASK_GAMMA,    /* of shape GAMMA_SHAPE */
    TASK_BETA,     /* with both shapes that */
    TASK_POISSON,  /* of mean POISSON_MEAN */
    TASK_DISCRETE, /* k below OUTCOMES, in proportion to k + 1 */
    TASK_XORWOW,   /* these four are uniform, from cuRAND's generators */
    TASK_MRG32K3A,
    TASK_MTGP32,
    TASK_SOBOL64,

    TASK_FFT,         /* the type is x's, so a real one goes to complex */
    TASK_FFT_TO_REAL, /* the type is z's; x may be destroyed */
} task_kind;

enum { STRIDE = 3, MAX_SLOTS = 4 };
enum { INTEGERS = 100, GAMMA_SHAPE = 3, POISSON_MEAN = 4, OUTCOMES = 64 };

typedef struct operands {
    void *x, *y, *z;
} operands;

/* One run does the operation once for each slot. All slots are aligned alike. */
typedef struct task {
    task_kind kind;
    element type;
    int64_t count;
    int stride; /* in elements: 1 or STRIDE */
    int64_t n[3];
    int first_axis, last_axis, axes; /* an FFT's; it has a batch axis at one end at most */
    int slots;
    operands at[MAX_SLOTS];
    void *stream; /* the cudaStream_t to run on, or NULL for one of its own */
} task;

typedef step *task_maker(const task *task);

task_maker cpu_loop, cpu_random, cpu_transform;
task_maker gpu_loop, gpu_random, gpu_transform;

/* These do the first slot with no set-up. The GPU's takes only a product of f32 or f64. */
void cpu_loop_once(const task *task);
void gpu_loop_once(const task *task);

/* Both sides use one FFTW, so the second would else be given the plans of the first. */
void forget_fftw_wisdom(void);

/* Plain GPU memory. */
void *gpu_allocate(int64_t bytes);
void gpu_release(void *memory);
int64_t gpu_free_bytes(void);

BENCH_SHARED int64_t least_of(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t element_size(element type)
{
    const int sizes[ELEMENTS] = {1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
    return sizes[type];
}

/* A transform as FFTW's and cuFFT's "many" plans take it. Side 0 is the input. */
typedef struct transform_layout {
    int rank;
    long long n[3], embed[2][3], stride[2], distance[2], batch;
} transform_layout;

static inline transform_layout layout_of_transform(const task *t)
{
    transform_layout l = {t->last_axis - t->first_axis + 1, {0}, {{0}}, {0}, {0}, 1};
    const bool columns = t->last_axis < t->axes - 1;
    l.batch = columns ? t->n[t->axes - 1] : t->first_axis ? t->n[0] : 1;
    for (int side = 0; side < 2; side++) {
        const bool halved = t->type < C64 && side == (t->kind == TASK_FFT);
        long long points = 1;
        for (int a = 0; a < l.rank; a++) {
            l.n[a] = t->n[t->first_axis + a];
            points *= l.embed[side][a] = halved && a == l.rank - 1 ? l.n[a] / 2 + 1 : l.n[a];
        }
        l.stride[side] = t->stride * (columns ? l.batch : 1);
        l.distance[side] = t->stride * (columns ? 1 : points);
    }
    return l;
}

/* Walker's table for TASK_DISCRETE. The weights rise evenly, so k's spare room fits its mirror. */
typedef struct alias_table {
    uint32_t keep[OUTCOMES];
    int32_t other[OUTCOMES];
} alias_table;

static inline void fill_alias_table(alias_table *table)
{
    for (int k = 0; k < OUTCOMES; k++) {
        const double height = 2.0 * (k + 1) / (OUTCOMES + 1);
        table->keep[k] = height < 1 ? (uint32_t)(height * 0x1p32) : UINT32_MAX;
        table->other[k] = height < 1 ? OUTCOMES - 1 - k : k;
    }
}

BENCH_SHARED int32_t pick_outcome(const alias_table *table, uint32_t word)
{
    const uint64_t scaled = (uint64_t)word * OUTCOMES;
    const int32_t k = (int32_t)(scaled >> 32);
    return (uint32_t)scaled < table->keep[k] ? k : table->other[k];
}

/* Marsaglia and Tsang's test of a normal z and a uniform u, which sets `value` to their gamma. */
#define GAMMA_D(T) ((T)(GAMMA_SHAPE - 1.0 / 3))
#define GAMMA_ROOT(T, z) (1 + (z) * (T)(1 / sqrt(9 * GAMMA_SHAPE - 3.0)))
#define GAMMA_ACCEPTS(T, log, z, u, value)                                                         \
    (((value) = GAMMA_D(T) * GAMMA_ROOT(T, z) * GAMMA_ROOT(T, z) * GAMMA_ROOT(T, z)) > 0 &&        \
     ((u) < 1 - (T)0.0331 * (z) * (z) * (z) * (z) ||                                               \
      log(u) < (z) * (z) / 2 + GAMMA_D(T) * (1 + log((value) / GAMMA_D(T))) - (value)))

#ifdef __cplusplus
}
#endif

#endif
