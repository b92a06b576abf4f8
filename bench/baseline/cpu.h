/* What the CPU baselines share. They are plain C, libm and MPI, compiled with -O3 -march=native. */
#ifndef TUTTI_BENCH_CPU_H
#define TUTTI_BENCH_CPU_H

#include "baseline/baseline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    step step;
    share mine;
    uint64_t draw;
    double total;
    void *a, *b, *c;
} state;

static inline void *allocate(int64_t count, size_t size)
{
    void *memory = aligned_alloc(64, (size_t)count * size / 64 * 64 + 64);
    if (!memory)
        baseline_fail("aligned_alloc", "out of memory");
    return memset(memory, 0, (size_t)count * size);
}

static inline void done_already(step *self)
{
    (void)self;
}

static inline double total_of(step *self)
{
    return ((state *)self)->total;
}

static inline void close_state(step *self)
{
    free(((state *)self)->a);
    free(((state *)self)->b);
    free(((state *)self)->c);
    free(self);
}

static inline state *start(share mine, void (*run)(step *))
{
    state *s = allocate(1, sizeof *s);
    *s = (state){.step = {run, done_already, total_of, close_state}, .mine = mine};
    return s;
}

enum { BLOCKS = 256, WORDS = 4 * BLOCKS };

/* A batch of Philox4x32-10 blocks, in a form that the compiler vectorises. */
static inline void philox_blocks(uint64_t draw, uint64_t first, uint64_t blocks, uint32_t *words)
{
    for (uint64_t b = 0; b < blocks; b++) {
        uint32_t x = (uint32_t)(first + b), y = (uint32_t)((first + b) >> 32), z = (uint32_t)draw,
                 w = 0;
#pragma GCC unroll 10
        for (uint32_t round = 0; round < 10; round++) {
            const uint64_t left = x * UINT64_C(0xd2511f53), right = z * UINT64_C(0xcd9e8d57);
            x = (uint32_t)(right >> 32) ^ y ^ (BENCH_SEED + round * 0x9e3779b9U);
            z = (uint32_t)(left >> 32) ^ w ^ (round * 0xbb67ae85U);
            y = (uint32_t)right;
            w = (uint32_t)left;
        }
        memcpy(&words[4 * b], (uint32_t[]){x, y, z, w}, 4 * sizeof *words);
    }
}

static inline void philox(uint64_t draw, uint64_t first, uint32_t words[WORDS])
{
    philox_blocks(draw, first, BLOCKS, words);
}

static inline void normals(uint64_t draw, int64_t first, float z[WORDS])
{
    uint32_t words[WORDS];
    philox(draw, (uint64_t)first / 4, words);
    for (int i = 0; i < WORDS; i += 2) {
        const float radius = sqrtf(-2 * logf(((float)words[i] + 0.5F) * 0x1p-32F));
        sincosf((float)words[i + 1] * (0x1p-31F * (float)M_PI), &z[i + 1], &z[i]);
        z[i] *= radius;
        z[i + 1] *= radius;
    }
}

#endif
