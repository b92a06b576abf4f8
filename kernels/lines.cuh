/* Transforms of lines that stay on chip: Stockham passes, with each butterfly in one thread's
 * registers and an exchange through shared memory between two passes.
 *
 * The generated source first defines TT_LINE_REAL and TT_LINE_COMPLEX, TT_POINTS (complex, in a
 * line), TT_TEAM (the threads of a line), TT_BLOCK_LINES, TT_BLOCK_THREADS, TT_HELD (the points in
 * a thread), TT_ACROSS and TT_IN_WARP, and afterwards tt_root for each radix.
 *
 * Before and after a pass of radix R, point j + k * TT_POINTS / R is number k of butterfly j, and
 * butterfly j belongs to thread j % TT_TEAM. So a transform that starts with the radix that the one
 * before it ended with needs no exchange. */
#ifndef TT_KERNELS_LINES_CUH
#define TT_KERNELS_LINES_CUH

#include "chain.cuh"

typedef TT_LINE_REAL tt_real;
typedef TT_LINE_COMPLEX tt_z;

/* See tt_lines_twiddles. */
extern "C" {
__device__ tt_z tutti_twiddles[2 * TT_POINTS + TT_POINTS / 2 + 1];
}

/* exp(-2 pi i k / RADIX), and its smaller part over its larger one. */
struct tt_rotation {
    tt_real re, im, ratio;
};
template <int RADIX> TT_FN tt_rotation tt_root(int k);

TT_FN tt_z operator+(tt_z a, tt_z b)
{
    return {a.x + b.x, a.y + b.y};
}

TT_FN tt_z operator-(tt_z a, tt_z b)
{
    return {a.x - b.x, a.y - b.y};
}

TT_FN tt_z operator*(tt_z a, tt_z b)
{
    return {fma(a.x, b.x, -(a.y * b.y)), fma(a.x, b.y, a.y * b.x)};
}

TT_FN tt_z tt_add_scaled(tt_z a, tt_real factor, tt_z b)
{
    return {fma(factor, b.x, a.x), fma(factor, b.y, a.y)};
}

TT_FN tt_z tt_times_minus_i(tt_z a)
{
    return {a.y, -a.x};
}

TT_FN tt_z tt_conjugate(tt_z a)
{
    return {a.x, -a.y};
}

/* Joins one point from each of 2, 3 or 5 transforms, of which number p is turned by root p * k. */
template <int RADIX> TT_FN void tt_join(tt_z (&v)[2], int k)
{
    const tt_z a = v[0], b = 4 * k == RADIX ? tt_times_minus_i(v[1]) : v[1];
    if (k == 0 || 4 * k == RADIX) {
        v[0] = a + b;
        v[1] = a - b;
        return;
    }
    /* With the larger part of the root factored out, six multiply-adds do it all. */
    const tt_rotation w = tt_root<RADIX>(k);
    const bool flat = fabs(w.re) >= fabs(w.im);
    const tt_z turned = {-b.y, b.x},
               c = flat ? tt_add_scaled(b, w.ratio, turned) : tt_add_scaled(turned, w.ratio, b);
    v[0] = tt_add_scaled(a, flat ? w.re : w.im, c);
    v[1] = tt_add_scaled(a, flat ? -w.re : -w.im, c);
}

template <int RADIX, int PARTS> TT_FN void tt_turn(tt_z (&v)[PARTS], int k)
{
    TT_UNROLL
    for (int p = 1; p < PARTS; p++)
        if (k)
            v[p] = v[p] * tt_z{tt_root<RADIX>(p * k).re, tt_root<RADIX>(p * k).im};
}

template <int RADIX> TT_FN void tt_join(tt_z (&v)[3], int k)
{
    tt_turn<RADIX>(v, k);
    const tt_real sine = -tt_root<RADIX>(RADIX / 3).im;
    const tt_z sum = v[1] + v[2], odd = tt_times_minus_i(v[1] - v[2]),
               even = tt_add_scaled(v[0], -0.5, sum);
    v[0] = v[0] + sum;
    v[1] = tt_add_scaled(even, sine, odd);
    v[2] = tt_add_scaled(even, -sine, odd);
}

template <int RADIX> TT_FN void tt_join(tt_z (&v)[5], int k)
{
    tt_turn<RADIX>(v, k);
    const tt_rotation one = tt_root<RADIX>(RADIX / 5), two = tt_root<RADIX>(2 * RADIX / 5);
    const tt_z sum[2] = {v[1] + v[4], v[2] + v[3]},
               gap[2] = {tt_times_minus_i(v[4] - v[1]), tt_times_minus_i(v[3] - v[2])};
    const tt_z even[2] = {tt_add_scaled(tt_add_scaled(v[0], one.re, sum[0]), two.re, sum[1]),
                          tt_add_scaled(tt_add_scaled(v[0], two.re, sum[0]), one.re, sum[1])},
               odd[2] = {tt_add_scaled({one.im * gap[0].x, one.im * gap[0].y}, two.im, gap[1]),
                         tt_add_scaled({two.im * gap[0].x, two.im * gap[0].y}, -one.im, gap[1])};
    v[0] = v[0] + (sum[0] + sum[1]);
    v[1] = even[0] + odd[0];
    v[2] = even[1] + odd[1];
    v[3] = even[1] - odd[1];
    v[4] = even[0] - odd[0];
}

/* A forward transform of N points, where N divides RADIX. */
template <int RADIX, int N> TT_FN void tt_butterfly(tt_z (&v)[N])
{
    if constexpr (N > 1) {
        constexpr int PARTS = N % 2 == 0 ? 2 : N % 3 == 0 ? 3 : 5, EACH = N / PARTS;
        tt_z part[PARTS][EACH];
        TT_UNROLL
        for (int p = 0; p < PARTS; p++) {
            TT_UNROLL
            for (int q = 0; q < EACH; q++)
                part[p][q] = v[q * PARTS + p];
            tt_butterfly<RADIX>(part[p]);
        }
        TT_UNROLL
        for (int q = 0; q < EACH; q++) {
            tt_z column[PARTS];
            TT_UNROLL
            for (int p = 0; p < PARTS; p++)
                column[p] = part[p][q];
            tt_join<RADIX>(column, q * (RADIX / N));
            TT_UNROLL
            for (int p = 0; p < PARTS; p++)
                v[q + p * EACH] = column[p];
        }
    }
}

TT_FN void tt_team_sync()
{
    if (TT_IN_WARP)
        __syncwarp();
    else
        __syncthreads();
}

/* One thread's share of a line. */
struct tt_member {
    unsigned line, rank; /* in the block, and in the line's team */
    tt_z *room;          /* the line's shared memory */
    const tt_z *twiddles = tutti_twiddles;
    tt_z held[TT_HELD];

    __device__ __forceinline__ tt_member(tt_z *shared, int pitch)
    {
        const bool spare =
            TT_BLOCK_THREADS > TT_BLOCK_LINES * TT_TEAM && threadIdx.x >= TT_BLOCK_LINES * TT_TEAM;
        line = (TT_ACROSS ? threadIdx.x : threadIdx.x / TT_TEAM) % TT_BLOCK_LINES;
        rank = spare ? 4 * TT_POINTS
                     : (TT_ACROSS ? threadIdx.x / TT_BLOCK_LINES : threadIdx.x) % TT_TEAM;
        room = shared + line * pitch;
    }
};

/* Fetches the twiddle factors all at once, so that no pass waits for its own. */
TT_FN void tt_keep_twiddles(tt_member &me, tt_z *copy)
{
    TT_UNROLL
    for (unsigned first = 0; first < sizeof tutti_twiddles / sizeof(tt_z);
         first += TT_BLOCK_THREADS)
        if (first + threadIdx.x < sizeof tutti_twiddles / sizeof(tt_z))
            copy[first + threadIdx.x] = tutti_twiddles[first + threadIdx.x];
    me.twiddles = copy;
    __syncthreads();
}

/* Calls work(j, points) for each of a thread's butterflies. */
template <int RADIX, class Work> TT_FN void tt_each_butterfly(tt_member &me, Work work)
{
    constexpr unsigned COUNT = TT_POINTS / RADIX;
    TT_UNROLL
    for (unsigned round = 0; round < (COUNT + TT_TEAM - 1) / TT_TEAM; round++)
        if (me.rank + round * TT_TEAM < COUNT)
            work(me.rank + round * TT_TEAM, me.held + round * RADIX);
}

/* The passes before this one have made transforms of DONE points. An inverse is a forward transform
 * with the real and imaginary parts swapped, which costs nothing in registers. */
template <int RADIX, int DONE, bool INVERSE> TT_FN void tt_pass(tt_member &me, int table)
{
    tt_each_butterfly<RADIX>(me, [&](unsigned j, tt_z *points) {
        const tt_z *twiddles = me.twiddles + table + j % DONE;
        tt_z v[RADIX];
        TT_UNROLL
        for (int k = 0; k < RADIX; k++) {
            v[k] = INVERSE ? tt_z{points[k].y, points[k].x} : points[k];
            if (DONE > 1 && k > 0)
                v[k] = v[k] * twiddles[k * DONE];
        }
        tt_butterfly<RADIX>(v);
        TT_UNROLL
        for (int k = 0; k < RADIX; k++)
            points[k] = INVERSE ? tt_z{v[k].y, v[k].x} : v[k];
    });
}

/* Puts a pass's results in shared memory, in order. PAD points after each transform keep the
 * threads on different banks. */
template <int RADIX, int DONE, int PAD> TT_FN void tt_put(tt_member &me)
{
    tt_team_sync();
    tt_each_butterfly<RADIX>(me, [&](unsigned j, tt_z *points) {
        tt_z *first = me.room + j / DONE * (DONE * RADIX + PAD) + j % DONE;
        TT_UNROLL
        for (int k = 0; k < RADIX; k++)
            first[k * DONE] = points[k];
    });
}

template <int RADIX, int DONE, int PAD> TT_FN void tt_get(tt_member &me)
{
    constexpr int STRIDE = TT_POINTS / RADIX + TT_POINTS / RADIX / DONE * PAD;
    tt_team_sync();
    tt_each_butterfly<RADIX>(me, [&](unsigned j, tt_z *points) {
        const tt_z *first = me.room + j + j / DONE * PAD;
        TT_UNROLL
        for (int k = 0; k < RADIX; k++)
            points[k] = first[k * STRIDE];
    });
}

/* A real line is transformed as half as many complex points. In shared memory, this turns that
 * transform into the real line's, or for an inverse the other way round. */
template <bool INVERSE> TT_FN void tt_untangle(tt_member &me)
{
    constexpr tt_real SCALE = INVERSE ? 1 : 0.5;
    tt_team_sync();
    TT_UNROLL
    for (unsigned round = 0; round <= TT_POINTS / 2 / TT_TEAM; round++) {
        const unsigned k = me.rank + round * TT_TEAM;
        if (k > TT_POINTS / 2)
            continue;
        tt_z a = me.room[k], b = tt_conjugate(me.room[k || INVERSE ? TT_POINTS - k : 0]);
        if (INVERSE && k == 0)
            a.y = b.y = 0;
        const tt_z w = tt_times_minus_i(me.twiddles[2 * TT_POINTS + k]),
                   even = {SCALE * (a.x + b.x), SCALE * (a.y + b.y)},
                   odd = (a - b) * (INVERSE ? tt_conjugate(w) : w);
        me.room[k] = tt_add_scaled(even, SCALE, odd);
        me.room[TT_POINTS - k] = tt_conjugate(tt_add_scaled(even, -SCALE, odd));
    }
}

#endif
