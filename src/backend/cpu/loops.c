#include "backend/cpu/loops.h"

extern const tt_chain_loops tt_chain_loops_base, tt_chain_loops_avx2, tt_chain_loops_avx512;
extern const tt_reduce_loops tt_reduce_loops_base, tt_reduce_loops_avx2, tt_reduce_loops_avx512;
extern const struct tt_fft_loops tt_fft_loops_base, tt_fft_loops_avx2, tt_fft_loops_avx512;

tt_loops tt_loops_pick(void)
{
#ifdef TT_HAVE_AVX
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return (tt_loops){"AVX-512", &tt_chain_loops_avx512, &tt_reduce_loops_avx512,
                          &tt_fft_loops_avx512};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return (tt_loops){"AVX2", &tt_chain_loops_avx2, &tt_reduce_loops_avx2, &tt_fft_loops_avx2};
#endif
    return (tt_loops){"baseline", &tt_chain_loops_base, &tt_reduce_loops_base, &tt_fft_loops_base};
}
