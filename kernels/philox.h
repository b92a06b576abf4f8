/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3"
 * (SC11). The key is the seed; the counter is a block number and a draw, 64 bits each. */
#ifndef TT_KERNELS_PHILOX_H
#define TT_KERNELS_PHILOX_H

#include "prelude.h"

typedef struct {
    tt_u32 word[4];
} tt_block;

/* Returns the upper half of a product. From C, the GPU's compiler adds a zero to each one. */
TT_FN tt_u32 tt_multiply_wide(tt_u32 a, tt_u32 b, tt_u32 *lower)
{
#ifdef __CUDACC__
    tt_u32 upper;
    asm("{ .reg .b64 p; mul.wide.u32 p, %2, %3; mov.b64 {%0, %1}, p; }"
        : "=r"(*lower), "=r"(upper)
        : "r"(a), "r"(b));
    return upper;
#else
    const tt_u64 product = (tt_u64)a * b;
    *lower = (tt_u32)product;
    return (tt_u32)(product >> 32);
#endif
}

TT_FN tt_block tt_philox(tt_u64 seed, tt_u64 draw, tt_u64 block)
{
    tt_u32 c0 = (tt_u32)block, c1 = (tt_u32)(block >> 32);
    tt_u32 c2 = (tt_u32)draw, c3 = (tt_u32)(draw >> 32);
    tt_u32 k0 = (tt_u32)seed, k1 = (tt_u32)(seed >> 32);
    TT_UNROLL
    for (int round = 0; round < 10; round++) {
        const tt_u32 first = c0, mask0 = c1 ^ k0, mask2 = c3 ^ k1;
        c0 = tt_multiply_wide(c2, 0xcd9e8d57U, &c1) ^ mask0;
        c2 = tt_multiply_wide(first, 0xd2511f53U, &c3) ^ mask2;
        k0 += 0x9e3779b9U;
        k1 += 0xbb67ae85U;
    }
    const tt_block out = {{c0, c1, c2, c3}};
    return out;
}

#endif
