/* Gates, as kernels pass them when processes share the GPU under MPS. Thread p tends rank p's
 * flags. */
#ifndef TT_KERNELS_GATE_CUH
#define TT_KERNELS_GATE_CUH

#include "launch.h"
#include "pack.cuh"

TT_FN bool tt_tends(tt_u64 mask)
{
    return threadIdx.x < TT_MAX_SHARERS && mask >> threadIdx.x & 1;
}

TT_FN void tt_raise(tt_u32 *flag)
{
    asm volatile("st.release.gpu.global.u32 [%0], 1;" ::"l"(flag) : "memory");
}

TT_FN tt_u64 tt_nanoseconds()
{
    tt_u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* Returns false if the wait was given up. */
TT_FN bool tt_await(const tt_gate &gate, const tt_u32 *flag)
{
    volatile tt_u32 *aborted = gate.aborted;
    tt_u64 start = 0;
    for (tt_u32 spins = 1;; spins++) {
        tt_u32 raised;
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(raised) : "l"(flag) : "memory");
        if (raised)
            return true;
        if (spins % 512) /* the abort word is across the bus */
            continue;
        start = start ? start : tt_nanoseconds();
        if (gate.patience && tt_nanoseconds() - start > gate.patience)
            *aborted = 1;
        if (*aborted)
            return false;
    }
}

/* Returns whether the work may be done. */
TT_FN bool tt_gate_enter(const tt_gate &gate)
{
    tt_take_turn();
    /* What is ready was written by earlier kernels, so this needs no fence. */
    if (blockIdx.x == 0 && tt_tends(gate.ready_to))
        *(volatile tt_u32 *)tt_gate_flag(&gate, 0, threadIdx.x, gate.me) = 1;
    if (!gate.ready_from)
        return true;
    return __syncthreads_and(!tt_tends(gate.ready_from) ||
                             tt_await(gate, tt_gate_flag(&gate, 0, gate.me, threadIdx.x)));
}

/* Shares the grid's warps out among rows of work, and calls work(row, thread, threads) for each. */
template <class Work> TT_FN void tt_for_rows(unsigned rows, Work work)
{
    const unsigned warps = gridDim.x * (TT_THREADS / 32), each = max(warps / rows, 1U);
    for (unsigned warp = blockIdx.x * (TT_THREADS / 32) + threadIdx.x / 32; warp < rows * each;
         warp += warps)
        work(warp / each, (tt_i64)(warp % each * 32 + threadIdx.x % 32), (tt_i64)each * 32);
}

TT_FN void tt_gate_leave(const tt_gate &gate, tt_u32 *arrivals)
{
    if (!(gate.ready_from | gate.done_to | gate.done_from) || !tt_is_last_block(arrivals))
        return;
    if (tt_tends(gate.ready_from))
        *tt_gate_flag(&gate, 0, gate.me, threadIdx.x) = 0;
    if (tt_tends(gate.done_to))
        tt_raise(tt_gate_flag(&gate, 1, threadIdx.x, gate.me));
    __syncwarp();
    if (tt_tends(gate.done_from) && tt_await(gate, tt_gate_flag(&gate, 1, gate.me, threadIdx.x)))
        *tt_gate_flag(&gate, 1, gate.me, threadIdx.x) = 0;
}

#endif
