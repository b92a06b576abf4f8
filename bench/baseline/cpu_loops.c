/* Copies, element-wise loops, reductions, histograms and scans. */
#include "baseline/cpu_task.h"

enum { LANES = 32 };

typedef uint16_t half, bfloat;
typedef union {
    float value;
    uint32_t bits;
} word;

/* These four have no branches, so that they vectorise. The two for f16 take finite values, and
 * flush subnormal ones. */
static const uint32_t REBIAS = (127 - 15) << 23;

static inline float from_half(half h)
{
    const uint32_t size = h & 0x7c00 ? ((h & 0x7fffU) << 13) + REBIAS : 0;
    return (word){.bits = (h & 0x8000U) << 16 | size}.value;
}

static inline half to_half(float value)
{
    const uint32_t bits = (word){value}.bits, size = (bits & INT32_MAX) + 0xfff + (bits >> 13 & 1);
    return (half)((bits >> 16 & 0x8000) | (size >= REBIAS + (1 << 23) ? (size - REBIAS) >> 13 : 0));
}

static inline float from_bfloat(bfloat b)
{
    return (word){.bits = (uint32_t)b << 16}.value;
}

static inline bfloat to_bfloat(float value)
{
    const uint32_t bits = (word){value}.bits;
    return (bfloat)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* NOLINTBEGIN(readability-duplicate-include): each makes the loops of another type. */
#define T uint8_t
#define W int32_t
#include "baseline/cpu_loops_typed.h"
#define T int16_t
#define W int32_t
#include "baseline/cpu_loops_typed.h"
#define T int32_t
#define W int32_t
#include "baseline/cpu_loops_typed.h"
#define T int64_t
#define W int64_t
#include "baseline/cpu_loops_typed.h"
#define T half
#define W float
#define LOAD from_half
#define STORE to_half
#include "baseline/cpu_loops_typed.h"
#define T bfloat
#define W float
#define LOAD from_bfloat
#define STORE to_bfloat
#include "baseline/cpu_loops_typed.h"
#define T float
#define W float
#define MATH(name) name##f
#include "baseline/cpu_loops_typed.h"
#define T double
#define W double
#define MATH(name) name
#include "baseline/cpu_loops_typed.h"
/* NOLINTEND(readability-duplicate-include) */

/* Written out, since C's complex product calls a function to care for infinities. */
#define COMPLEX_PRODUCT(T)                                                                         \
    SPECIALISED void times_##T(const T *restrict x, const T *restrict y, T *restrict z, int64_t n, \
                               int64_t stride, bool in_place)                                      \
    {                                                                                              \
        const T *from = in_place ? z : x;                                                          \
        for (int64_t i = 0; i < 2 * n * stride; i += 2 * stride) {                                 \
            const T re = from[i], im = from[i + 1];                                                \
            z[i] = re * y[i] - im * y[i + 1];                                                      \
            z[i + 1] = re * y[i + 1] + im * y[i];                                                  \
        }                                                                                          \
    }                                                                                              \
    static void run_complex_##T(worker *w, const operands *at)                                     \
    {                                                                                              \
        if (w->task.stride > 1)                                                                    \
            times_##T(at->x, at->y, at->z, w->task.count, STRIDE, false);                          \
        else if (at->x == at->z)                                                                   \
            times_##T(NULL, at->y, at->z, w->task.count, 1, true);                                 \
        else                                                                                       \
            times_##T(at->x, at->y, at->z, w->task.count, 1, false);                               \
    }
COMPLEX_PRODUCT(float)
COMPLEX_PRODUCT(double)

static void run_memcpy(worker *w, const operands *at)
{
    memcpy(at->z, at->x, (size_t)(w->task.count * element_size(w->task.type)));
}

static void run_memset(worker *w, const operands *at)
{
    memset(at->z, 0, (size_t)(w->task.count * element_size(w->task.type)));
}

static operation *operation_of(const task *t)
{
    static operation *const by_type[ELEMENTS] = {
        run_uint8_t, run_int16_t, run_int32_t, run_int64_t,       run_half,
        run_bfloat,  run_float,   run_double,  run_complex_float, run_complex_double};
    const bool copies = t->kind == TASK_COPY || t->kind == TASK_UPLOAD || t->kind == TASK_DOWNLOAD;
    return t->stride == 1 && copies                 ? run_memcpy
           : t->stride == 1 && t->kind == TASK_FILL ? run_memset
                                                    : by_type[t->type];
}

step *cpu_loop(const task *t)
{
    return &start_worker(t, operation_of(t))->step;
}

void cpu_loop_once(const task *t)
{
    worker w = {.task = *t};
    operation_of(t)(&w, t->at);
}
