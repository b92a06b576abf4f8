/* What the kernels that are generated from chains call. */
#ifndef TT_KERNELS_CHAIN_CUH
#define TT_KERNELS_CHAIN_CUH

#include "fold.h"
#include "functions.h"
#include "launch.h"
#include "pack.cuh"
#include "variates.h"

/* n / d for n < 2^31, given what tt_reciprocal makes of d. */
TT_FN tt_u32 tt_quotient(tt_u32 n, tt_u64 reciprocal)
{
    return (tt_u32)((tt_u64)n * (tt_u32)reciprocal >> (reciprocal >> 32));
}

/* A computed index would put the array in local memory. */
template <class T, int N> TT_FN T tt_pick(const T (&values)[N], int which)
{
    T picked = values[0];
    TT_UNROLL
    for (int k = 1; k < N; k++)
        picked = which == k ? values[k] : picked;
    return picked;
}

/* `table` has an address, a stride, a length and a call site. An index outside the table gives
 * zero, and is reported if the element is `wanted`. */
template <class T>
TT_FN T tt_look_up(const tt_chain_head &head, const tt_u64 *table, tt_i64 index, bool wanted)
{
    const tt_i64 stride = table[1], length = table[2];
    if ((tt_u64)index < (tt_u64)length)
        return *(const T *)(table[0] + index * stride);
    /* Only one thread of a launch crosses the bus to tell the host. */
    if (wanted && !*(volatile tt_u32 *)&head.scratch->faulted &&
        atomicExch(&head.scratch->faulted, 1) == 0) {
        volatile tt_fault *fault = head.fault;
        if (!fault->site) {
            fault->index = index;
            fault->length = length;
            __threadfence_system();
            fault->site = table[3];
        }
    }
    return T();
}

TT_FN tt_f64 tt_value_of(const tt_accumulator &sum)
{
    return tt_exact_round_f64(&sum);
}

TT_FN void tt_add_group(tt_word &sum, tt_f32 eighths)
{
    sum.f64 = fma((tt_f64)eighths, 8.0, sum.f64);
}

/* Thread 0 gets the result. The order of the merges is fixed, so a run repeats bit for bit. */
template <int KIND, int DOMAIN> TT_FN tt_partial tt_fold_block(tt_partial partial)
{
    __shared__ tt_partial of_warp[TT_THREADS / 32];
    for (int distance = 16; distance > 0; distance /= 2) {
        tt_partial other = partial;
        other.value.u64 = __shfl_down_sync(~0U, partial.value.u64, distance);
        if (KIND >= TT_FOLD_ARGMIN)
            other.second.u64 = __shfl_down_sync(~0U, partial.second.u64, distance);
        partial = tt_fold_merge(KIND, DOMAIN, partial, other);
    }
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = partial;
    __syncthreads();
    for (unsigned warp = 1; threadIdx.x == 0 && warp < blockDim.x / 32; warp++)
        partial = tt_fold_merge(KIND, DOMAIN, partial, of_warp[warp]);
    return partial;
}

TT_FN tt_partial *tt_partials(const tt_chain_head &head, int result)
{
    return (tt_partial *)(head.scratch + 1) + (tt_i64)result * gridDim.x;
}

template <int KIND, int DOMAIN>
TT_FN void tt_fold_post(const tt_chain_head &head, int result, tt_partial &partial)
{
    partial = tt_fold_block<KIND, DOMAIN>(partial);
    if (threadIdx.x == 0 && gridDim.x > 1)
        tt_partials(head, result)[blockIdx.x] = partial;
}

/* In the last block. */
template <int KIND, int DOMAIN>
TT_FN void tt_fold_finish(const tt_chain_head &head, int result, tt_partial total,
                          tt_partial identity, int type, tt_u64 out)
{
    if (gridDim.x > 1) {
        total = identity;
        for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
            const tt_partial *posted = tt_partials(head, result) + block;
            tt_partial other;
            other.value.u64 = __ldcg(&posted->value.u64);
            other.second.u64 = __ldcg(&posted->second.u64);
            total = tt_fold_merge(KIND, DOMAIN, total, other);
        }
        total = tt_fold_block<KIND, DOMAIN>(total);
    }
    if (threadIdx.x == 0)
        tt_fold_store(KIND, DOMAIN, total, type, (void *)out);
}

/* Exact sums. A thread keeps two f64; what they cannot hold goes to its block's accumulator. */

TT_COLD_FN void tt_exact_add_atomically(tt_accumulator *sum, tt_f64 x)
{
    const tt_exact_addend addend = tt_exact_split(x);
    for (int k = 0; k < 3; k++)
        if (addend.piece[k])
            atomicAdd((tt_u64 *)tt_exact_word(sum, addend.first + k), (tt_u64)addend.piece[k]);
}

TT_FN void tt_exact_take(tt_partial &own, tt_accumulator *sum, tt_f64 x)
{
    tt_f64 high = own.value.f64, low = own.second.f64;
    const tt_f64 lost = tt_two_sum(&low, tt_two_sum(&high, x));
    if (lost != 0) {
        /* NaN means an overflow, or that x is not finite. */
        tt_exact_add_atomically(sum, lost == lost ? lost : x);
        if (lost != lost)
            return;
    }
    own.value.f64 = high;
    own.second.f64 = low;
}

TT_FN void tt_exact_start(tt_accumulator *sum)
{
    for (int word = threadIdx.x; word < TT_ACCUMULATOR_WORDS; word += blockDim.x)
        *tt_exact_word(sum, word) = 0;
    __syncthreads();
}

TT_FN void tt_exact_post(const tt_chain_head &head, int result, tt_partial own, tt_accumulator *sum)
{
    for (unsigned distance = 16; distance > 0; distance /= 2) {
        const tt_f64 high = __shfl_down_sync(~0U, own.value.f64, distance);
        const tt_f64 low = __shfl_down_sync(~0U, own.second.f64, distance);
        if (threadIdx.x % 32 < distance) {
            tt_exact_take(own, sum, high);
            tt_exact_take(own, sum, low);
        }
    }
    if (threadIdx.x % 32 == 0) {
        tt_exact_add_atomically(sum, own.value.f64);
        tt_exact_add_atomically(sum, own.second.f64);
    }
    __syncthreads();
    /* Passing on each limb's carry keeps the grid's limbs from overflowing. */
    tt_accumulator *total = &head.scratch->sum[result];
    for (int word = threadIdx.x; word < TT_ACCUMULATOR_WORDS; word += blockDim.x) {
        tt_i64 share = *tt_exact_word(sum, word);
        if (word < TT_LIMBS)
            share = (word < TT_LIMBS - 1 ? share & 0xffffffffLL : share) +
                    (word ? sum->limb[word - 1] >> 32 : 0);
        if (share)
            atomicAdd((tt_u64 *)tt_exact_word(total, word), (tt_u64)share);
    }
}

/* In the last block. It leaves the grid's accumulator at zero for the next launch. */
TT_FN void tt_exact_finish(const tt_chain_head &head, int result, tt_accumulator *sum, int type,
                           tt_u64 out)
{
    for (int word = threadIdx.x; word < TT_ACCUMULATOR_WORDS; word += blockDim.x)
        *tt_exact_word(sum, word) =
            (tt_i64)atomicExch((tt_u64 *)tt_exact_word(&head.scratch->sum[result], word), 0);
    __syncthreads();
    if (threadIdx.x == 0)
        tt_exact_store(sum, type, (void *)out);
}

#endif
