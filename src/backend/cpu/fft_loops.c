/* FFTs in lanes. Compiled once for each instruction set, whose name is TT_ISA. */
#include "backend/cpu/lanes.h"

#include <math.h>
#include <string.h>
#ifdef __SSE2__
#include <immintrin.h>
#endif

#define INLINED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

/* f(l, s) for each lane l. */
#define EACH_OF_2(f, s) f(0, s), f(1, s)
#define EACH_OF_4(f, s) EACH_OF_2(f, s), f(2, s), f(3, s)
#define EACH_OF_8(f, s) EACH_OF_4(f, s), f(4, s), f(5, s), f(6, s), f(7, s)
#define EACH_OF_16(f, s)                                                                           \
    EACH_OF_8(f, s), f(8, s), f(9, s), f(10, s), f(11, s), f(12, s), f(13, s), f(14, s), f(15, s)

#define INTEGER_float int32_t
#define INTEGER_double int64_t

#if defined __AVX512F__
#define VECTOR_BYTES 64
#define LANES_float 16
#define LANES_double 8
#define STREAM(to, value) _mm512_stream_si512((void *)(to), (__m512i)(value))
#define FUSED_float _mm512_fmadd_ps
#define FUSED_double _mm512_fmadd_pd
#elif defined __AVX2__
#define VECTOR_BYTES 32
#define LANES_float 8
#define LANES_double 4
#define STREAM(to, value) _mm256_stream_si256((void *)(to), (__m256i)(value))
#define FUSED_float _mm256_fmadd_ps
#define FUSED_double _mm256_fmadd_pd
#else
#define VECTOR_BYTES 16
#define LANES_float 4
#define LANES_double 2
#define FUSED_float(a, b, c) ((a) * (b) + (c))
#define FUSED_double FUSED_float
#ifdef __SSE2__
#define STREAM(to, value) _mm_stream_si128((void *)(to), (__m128i)(value))
#else
#define STREAM(to, value) memcpy(to, &(value), VECTOR_BYTES)
#endif
#endif

/* Copies the first `bytes` of a vector, or all, or none, and touches no memory past them. */
INLINED void copy_part(void *to, const void *from, int64_t bytes, bool loads)
{
    bytes = tt_clamp(bytes, 0, VECTOR_BYTES);
#if defined __AVX512F__
    const __mmask16 mask = (__mmask16)((1U << bytes / 4) - 1);
    if (loads)
        _mm512_store_ps(to, _mm512_maskz_loadu_ps(mask, from));
    else
        _mm512_mask_storeu_ps(to, mask, _mm512_load_ps(from));
#elif defined __AVX2__
    const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)bytes),
                                            _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    if (loads)
        _mm256_store_ps(to, _mm256_maskload_ps(from, mask));
    else
        _mm256_maskstore_ps(to, mask, _mm256_load_ps(from));
#else
    if (loads)
        memset(to, 0, VECTOR_BYTES);
    memcpy(to, from, (size_t)bytes);
#endif
}

/* Fetches what falls due while a number of points are worked on. The processor has room for few
 * fetches at a time, and would wait if more came at once. */
INLINED void fetch_ahead(tt_lanes_ahead *ahead, int64_t points)
{
    if (!ahead->rate)
        return;
    const int64_t due = tt_min((ahead->due += points * ahead->rate) >> 8, ahead->count);
    for (int64_t k = ahead->done; k < due; k++)
        __builtin_prefetch(ahead->corner[ahead->offsets[k] & 1] + ahead->offsets[k], 0, 2);
    ahead->done = due;
}

/* NOLINTBEGIN(readability-duplicate-include): each makes the loops of another type. */
#define real float
#include "backend/cpu/lanes_typed.h"
#define real double
#include "backend/cpu/lanes_typed.h"
/* NOLINTEND(readability-duplicate-include) */

const tt_fft_loops TT_PASTE(tt_fft_loops_, TT_ISA) = {VECTOR_BYTES, transform_float,
                                                      transform_double};
