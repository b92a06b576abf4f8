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

/* A kernel outlives a process that is killed under MPS, and runs while one is suspended. So it goes
 * by the process's pulse, not by the clock. */
TT_FN bool tt_is_forsaken(const tt_gate &gate, tt_u32 first_round)
{
    const tt_u32 owner_died = 0x40000000; /* FUTEX_OWNER_DIED */
    const volatile tt_pulse *pulse = gate.pulse;
    return pulse->lock[0] & owner_died ||
           (gate.patience && pulse->rounds - first_round > gate.patience);
}

/* Returns false if the wait was given up. */
TT_FN bool tt_await(const tt_gate &gate, const tt_u32 *flag)
{
    const tt_u32 per_look = 512, per_pulse = 64 * per_look; /* both are across the bus */
    volatile tt_u32 *aborted = gate.aborted;
    tt_u32 first_round = 0;
    for (tt_u64 spins = 1;; spins++) {
        tt_u32 raised;
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(raised) : "l"(flag) : "memory");
        if (raised)
            return true;
        if (spins % per_look)
            continue;
        if (spins == per_pulse)
            first_round = ((const volatile tt_pulse *)gate.pulse)->rounds;
        if (spins % per_pulse == 0 && tt_is_forsaken(gate, first_round))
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
