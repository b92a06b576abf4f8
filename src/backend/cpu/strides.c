/* Copies along one axis. */
#include "backend/cpu/cpu.h"

#include <string.h>

#ifdef TT_HAVE_AVX
#include <immintrin.h>
#include <pthread.h>

/* With AVX-512's permutations of bytes, one loop serves all small sizes and strides. A vector of
 * dense elements stands for `spacing` vectors of spaced ones. */
enum { VECTOR = 64, SIZES = 4, MOST_SPACING = 8, AHEAD = 4096 };

typedef struct {
    _Alignas(VECTOR) uint8_t pick[VECTOR]; /* where each dense byte lies in its spaced vector */
    uint8_t place[MOST_SPACING][VECTOR];   /* which dense byte each spaced one is */
    uint64_t dense[MOST_SPACING], spaced[MOST_SPACING]; /* the bytes that each vector has */
} pattern;

static pattern patterns[SIZES][MOST_SPACING];

static void make_patterns(void)
{
    for (int shift = 0; shift < SIZES; shift++)
        for (int spacing = 1; spacing <= MOST_SPACING; spacing++)
            for (int byte = 0; byte < VECTOR; byte++) {
                pattern *p = &patterns[shift][spacing - 1];
                const int within = byte % (1 << shift), at = (byte - within) * spacing + within;
                p->pick[byte] = (uint8_t)(at % VECTOR);
                p->place[at / VECTOR][at % VECTOR] = (uint8_t)byte;
                p->dense[at / VECTOR] |= UINT64_C(1) << byte;
                p->spaced[at / VECTOR] |= UINT64_C(1) << at % VECTOR;
            }
}

#define WITH_VBMI __attribute__((target("avx512f,avx512bw,avx512vbmi")))

TT_FN WITH_VBMI void permute(char *to, int64_t to_spacing, const char *from, int64_t from_spacing,
                             const pattern *row, int64_t vectors)
{
    const pattern *restrict in = &row[from_spacing - 1], *restrict out = &row[to_spacing - 1];
    const __m512i pick = _mm512_load_si512(in->pick);
    for (int64_t v = 0; v < vectors; v++) {
        __m512i dense = _mm512_loadu_si512(from);
        dense = from_spacing > 1 ? _mm512_permutexvar_epi8(pick, dense) : dense;
        for (int64_t k = 1; k < from_spacing; k++)
            dense = _mm512_mask_permutexvar_epi8(dense, in->dense[k], pick,
                                                 _mm512_loadu_si512(from + k * VECTOR));
        if (to_spacing == 1)
            _mm512_storeu_si512(to, dense);
        /* The processor fetches too little ahead of one such stream, and nothing of masked stores.
         */
        for (int64_t k = 0; from_spacing > 1 && k < from_spacing; k++)
            __builtin_prefetch(tt_advance(from, AHEAD + k * VECTOR));
        for (int64_t k = 0; to_spacing > 1 && k < to_spacing; k++)
            __builtin_prefetch(tt_advance(to, AHEAD + k * VECTOR), 1);
        for (int64_t k = 0; to_spacing > 1 && k < to_spacing; k++)
            _mm512_mask_storeu_epi8(
                to + k * VECTOR, out->spaced[k],
                _mm512_permutexvar_epi8(_mm512_load_si512(out->place[k]), dense));
        from += from_spacing * VECTOR;
        to += to_spacing * VECTOR;
    }
}

static WITH_VBMI void copy_vectors(char *to, int64_t to_spacing, const char *from,
                                   int64_t from_spacing, int shift, int64_t vectors)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, make_patterns);
    if (to_spacing == 1 && from_spacing == 2)
        permute(to, 1, from, 2, patterns[shift], vectors);
    else if (to_spacing == 1 && from_spacing == 3)
        permute(to, 1, from, 3, patterns[shift], vectors);
    else if (to_spacing == 1)
        permute(to, 1, from, from_spacing, patterns[shift], vectors);
    else if (from_spacing == 1)
        permute(to, to_spacing, from, 1, patterns[shift], vectors);
    else
        permute(to, to_spacing, from, from_spacing, patterns[shift], vectors);
}

static bool is_near(int64_t stride, int64_t size, int64_t most)
{
    return stride > 0 && stride <= tt_min(MOST_SPACING * size, most) && !(stride & (size - 1));
}

/* Returns how many of the first elements it has copied. A vector is worth storing only for several
 * elements. Gaps are loaded too, so the last element is left out. */
static int64_t copy_start(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                          int64_t size, int64_t count)
{
    const int shift = __builtin_ctzll((uint64_t)size);
    const int64_t vectors = (count - 1) * size / VECTOR;
    if (vectors < 1 || size != 1 << shift || shift >= SIZES ||
        !is_near(to_stride, size, from_stride == size ? VECTOR / 4 : VECTOR / 8) ||
        !is_near(from_stride, size, VECTOR / 2) || !__builtin_cpu_supports("avx512vbmi"))
        return 0;
    copy_vectors(to, to_stride >> shift, from, from_stride >> shift, shift, vectors);
    return vectors * VECTOR >> shift;
}
#else
#define copy_start(...) 0
#endif

TT_FN void copy_elements(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                         size_t size, int64_t count)
{
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

void tt_cpu_copy_run(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                     int64_t size, int64_t count)
{
    if (to == from && to_stride == from_stride)
        return;
    if (to_stride == size && from_stride == size) {
        memcpy(to, from, (size_t)(size * count));
        return;
    }
    const int64_t done = copy_start(to, to_stride, from, from_stride, size, count);
    to += done * to_stride;
    from += done * from_stride;
    count -= done;
    switch (size) {
    case 1: copy_elements(to, to_stride, from, from_stride, 1, count); break;
    case 2: copy_elements(to, to_stride, from, from_stride, 2, count); break;
    case 4: copy_elements(to, to_stride, from, from_stride, 4, count); break;
    case 8: copy_elements(to, to_stride, from, from_stride, 8, count); break;
    case 16: copy_elements(to, to_stride, from, from_stride, 16, count); break;
    default: copy_elements(to, to_stride, from, from_stride, (size_t)size, count); break;
    }
}
