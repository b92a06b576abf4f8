/* A scan in one pass over memory. It is compiled for one type and fold: TT_STORED names the type,
 * TT_CARRIED the one that sums are carried in, and TT_REDUCTION the fold. TT_LAYOUT is a
 * tt_scan_layout.
 *
 * A tile adds the totals of the tiles before it in its run to the prefix of that run, which the
 * last tile of the run before has posted. The order of all additions is thus fixed, and a run
 * repeats bit for bit. Blocks start in order, so one waits only for blocks that are running. */
#include "pack.cuh"
#include "reach.cuh"

typedef TT_PASTE(tt_, TT_STORED) stored;
typedef TT_PASTE(tt_, TT_CARRIED) carried;
#define FOLD TT_PASTE(TT_PASTE(tt_, TT_REDUCTION), TT_PASTE(_, TT_CARRIED))

enum {
    WARPS = TT_THREADS / 32,
    LANES = 16 / sizeof(stored),
    TILE = TT_SCAN_TILE_BYTES / sizeof(stored),
    PACKS = TILE / TT_THREADS / LANES, /* of each thread, side by side */
    RUN = TT_THREADS
};

TT_FN stored *find(const tt_strided &view, tt_i64 element)
{
    return (stored *)(TT_LAYOUT == TT_SCAN_IN_AXES
                          ? tt_find(view, element)
                          : view.data + element * (TT_LAYOUT == TT_SCAN_PACKED
                                                       ? (tt_i64)sizeof(stored)
                                                       : view.stride[0]));
}

/* The tile waits in shared memory, which holds more of them than the registers could. This is where
 * element `n` of a warp's part is. Each thread's packs are shuffled, to fall into different banks.
 */
TT_FN stored *staged(unsigned n)
{
    __shared__ __align__(16) stored tile[TILE];
    return tile + threadIdx.x / 32 * (TILE / WARPS) + (n ^ n / (PACKS * LANES) % PACKS * LANES);
}

template <int BYTES> TT_FN void start_load(stored *to, const stored *from)
{
#if __CUDA_ARCH__ >= 800
    const unsigned place = (unsigned)__cvta_generic_to_shared(to);
    if constexpr (BYTES == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place), "l"(from)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(place), "l"(from), "n"(BYTES)
                     : "memory");
#else
    *(typename tt_unit<BYTES>::type *)to = *(const typename tt_unit<BYTES>::type *)from;
#endif
}

/* A warp's part starts at element `first`. Its threads take the packs in turn if it is `whole`, and
 * else the elements. */
TT_FN void load(const tt_strided &view, bool whole, tt_i64 first, tt_i64 count, stored none)
{
    if (whole) {
        TT_UNROLL
        for (unsigned k = 0, n = threadIdx.x % 32 * LANES; k < PACKS; k++, n += 32 * LANES)
            start_load<16>(staged(n), find(view, first + n));
    } else {
        _Pragma("unroll 8") for (unsigned k = 0, n = threadIdx.x % 32; k < PACKS * LANES;
                                 k++, n += 32)
        {
            if (first + n < count)
                start_load<sizeof(stored)>(staged(n), find(view, first + n));
            else
                *staged(n) = none;
        }
    }
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncwarp();
}

TT_FN void store(const tt_strided &view, bool whole, tt_i64 first, tt_i64 count)
{
    __syncwarp();
    if (whole) {
        _Pragma("unroll 4") for (unsigned k = 0, n = threadIdx.x % 32 * LANES; k < PACKS;
                                 k++, n += 32 * LANES) *
            (uint4 *)find(view, first + n) = *(const uint4 *)staged(n);
    } else {
        _Pragma("unroll 4") for (unsigned n = threadIdx.x % 32;
                                 n < TILE / WARPS && first + n < count; n += 32) *
            find(view, first + n) = *staged(n);
    }
}

/* Each lane gets the fold of the lanes up to itself. */
TT_FN carried scan_warp(carried x)
{
    TT_UNROLL
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const carried before = __shfl_up_sync(~0U, x, distance);
        x = threadIdx.x % 32 >= distance ? FOLD(before, x) : x;
    }
    return x;
}

/* The value and its flag move in one instruction, so they need no fence. */
TT_FN void post(tt_scan_post *place, carried x)
{
    tt_word word;
    word.TT_CARRIED = x;
    asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(place), "l"(word.u64),
                 "l"(1ULL));
}

TT_FN carried await(const tt_scan_post *place)
{
    tt_word word;
    for (tt_u64 ready = 0, spins = 0; !ready; spins++) {
        asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(word.u64), "=l"(ready)
                     : "l"(place));
        if (spins >> 32)
            __trap();
    }
    return word.TT_CARRIED;
}

/* The fold of all tiles before this one, whose own is `total`. */
TT_FN carried look_back(const tt_scan_arguments &scan, tt_u32 tile, carried total, carried none)
{
    __shared__ __align__(16) carried of_warp[WARPS]; /* or its wide loads reach a neighbour */
    __shared__ carried of_run;
    tt_scan_post *totals = scan.posts, *runs = totals + gridDim.x;
    if (threadIdx.x == 0)
        post(totals + tile, total);
    const carried earlier =
        scan_warp(threadIdx.x < tile % RUN ? await(totals + tile / RUN * RUN + threadIdx.x) : none);
    if (threadIdx.x % 32 == 31)
        of_warp[threadIdx.x / 32] = earlier;
    if (threadIdx.x == RUN - 1)
        of_run = tile >= RUN ? await(runs + tile / RUN - 1) : none;
    __syncthreads();
    carried before = of_run;
    for (int warp = 0; warp < WARPS; warp++)
        before = FOLD(before, of_warp[warp]);
    if (threadIdx.x == 0 && tile % RUN == RUN - 1)
        post(runs + tile / RUN, FOLD(before, total));
    return before;
}

extern "C" __global__ void __launch_bounds__(TT_THREADS, __CUDA_ARCH__ >= 800 ? 6 : 1)
    tutti_scan(const __grid_constant__ tt_scan_arguments scan)
{
    const tt_u32 tile = blockIdx.x;
    __shared__ __align__(16) carried of_warp[WARPS];
    const carried none = scan.identity.value.TT_CARRIED;
    tt_take_turn();
    const tt_i64 count = scan.live ? scan.each * tt_live_count(scan.live, scan.count / scan.each,
                                                               scan.fault, scan.site)
                                   : scan.count;
    if ((tt_i64)tile * TILE >= count)
        return;
    const bool whole = TT_LAYOUT == TT_SCAN_PACKED && ((tt_i64)tile + 1) * TILE <= count;
    const tt_i64 first = (tt_i64)tile * TILE + threadIdx.x / 32 * (TILE / WARPS);

    const unsigned own = threadIdx.x % 32 * PACKS * LANES;
    stored terms[LANES];

    load(scan.in, whole, first, count, (stored)none);
    carried running = none;
    _Pragma("unroll 4") for (int pack = 0; pack < PACKS; pack++)
    {
        tt_read<16>(terms, staged(own + pack * LANES));
        TT_UNROLL
        for (int lane = 0; lane < LANES; lane++)
            running = FOLD(running, terms[lane]);
    }
    running = scan_warp(running);
    if (threadIdx.x % 32 == 31)
        of_warp[threadIdx.x / 32] = running;
    running = __shfl_up_sync(~0U, running, 1);
    __syncthreads();
    carried total = none, before = none;
    for (unsigned warp = 0; warp < WARPS; warp++) {
        before = warp == threadIdx.x / 32 ? total : before;
        total = FOLD(total, of_warp[warp]);
    }
    before = FOLD(look_back(scan, tile, total, none), before);

    running = threadIdx.x % 32 ? FOLD(before, running) : before;
    _Pragma("unroll 4") for (int pack = 0; pack < PACKS; pack++)
    {
        tt_read<16>(terms, staged(own + pack * LANES));
        TT_UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            const carried next = FOLD(running, terms[lane]);
            terms[lane] = (stored)(scan.exclusive ? running : next);
            running = next;
        }
        tt_write<16>(staged(own + pack * LANES), terms);
    }
    store(scan.out, whole, first, count);
}
