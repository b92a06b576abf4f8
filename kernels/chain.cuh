/* What the kernels that are generated from chains call. */
#ifndef TT_KERNELS_CHAIN_CUH
#define TT_KERNELS_CHAIN_CUH

#include "exact.cuh"
#include "functions.h"
#include "pack.cuh"
#include "reach.cuh"
#include "variates.h"

/* n / d for n < 2^31, given what tt_reciprocal makes of d. */
TT_FN tt_u32 tt_quotient(tt_u32 n, tt_u64 reciprocal)
{
    return (tt_u32)((tt_u64)n * (tt_u32)reciprocal >> (reciprocal >> 32));
}

/* Tells the compiler that an address cannot be in shared memory. __cvta_global_to_generic would
 * too, but NVRTC 13.0 never finishes some kernels that use it. */
TT_FN char *tt_global(tt_i64 address)
{
    char *const pointer = (char *)address;
    __builtin_assume(__isGlobal(pointer));
    return pointer;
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

/* An index outside a table or bins that a thread has met. It tells the host only when it has done
 * its work, which keeps branches out of that. */
struct tt_stray {
    bool met;
    tt_i64 index, length;
};

/* Returns whether an index is below `length`, and if not, notes it if the element is `wanted`. */
TT_FN bool tt_check_index(tt_stray &stray, tt_i64 index, tt_i64 length, bool wanted)
{
    const bool inside = (tt_u64)index < (tt_u64)length, strays = wanted & !inside;
    stray.met |= strays;
    stray.index = strays ? index : stray.index;
    stray.length = strays ? length : stray.length;
    return inside;
}

/* `table` has an address, a stride, a length and a call site. Only one thread at a time crosses the
 * bus. */
TT_FN void tt_report_stray(const tt_chain_head &head, int kind, const tt_u64 *table, tt_stray stray)
{
    if (!stray.met || *(volatile tt_u32 *)&head.scratch->reporting ||
        atomicExch(&head.scratch->reporting, 1))
        return;
    tt_tell_host(head.fault, kind, table[3], stray.index, stray.length);
    atomicExch(&head.scratch->reporting, 0);
}

template <class T>
TT_FN T tt_look_up(tt_stray &stray, const tt_u64 *table, tt_i64 index, bool wanted, tt_i64 length)
{
    return tt_check_index(stray, index, length, wanted)
               ? *(const T *)tt_global(table[0] + index * (tt_i64)table[1])
               : T();
}

TT_FN tt_f64 tt_value_of(const tt_accumulator &sum)
{
    return tt_exact_round_f64(&sum);
}

/* A group's f32 values are added as f32, since converting each to f64 is slow, unless that
 * overflows. */
template <int LANES> TT_FN void tt_add_group(tt_word &sum, const tt_f32 (&values)[LANES])
{
    tt_f32 total = values[0];
    TT_UNROLL
    for (int lane = 1; lane < LANES; lane++)
        total += values[lane];
    if (__builtin_expect(LANES == 1 || fabsf(total) <= 0x1.fffffep127F, 1)) {
        sum.f64 += total;
        return;
    }
    TT_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        sum.f64 += values[lane];
}

/* The lanes have the indices `first`, `first` + `step` and so on, which do not fall. */
template <int KIND, int DOMAIN, class Wide, class T, int LANES>
TT_FN void tt_pick_from_group(tt_partial &partial, const T (&values)[LANES], tt_i64 first = 0,
                              tt_i64 step = 0)
{
    T best = values[0];
    TT_UNROLL
    for (int lane = 1; lane < LANES; lane++) /* both drop NaN */
        best = KIND == TT_FOLD_MIN || KIND == TT_FOLD_ARGMIN ? min(best, values[lane])
                                                             : max(best, values[lane]);
    int place = 0;
    T picked = values[0];
    TT_UNROLL
    for (int lane = LANES - 1; lane >= 0; lane--)
        if (values[lane] == best)
            place = lane, picked = values[lane];
    const Wide value = KIND >= TT_FOLD_ARGMIN ? picked : best; /* they differ in a zero's sign */
    tt_partial next;
    memcpy(&next.value, &value, sizeof value);
    next.second.i64 = first + place * step;
    partial = tt_fold_merge(KIND, DOMAIN, partial, next);
}

/* Thread 0 gets the result. The order of the merges is fixed, so a run repeats bit for bit. */
template <int KIND, int DOMAIN> TT_FN tt_partial tt_fold_block(tt_partial partial)
{
    __shared__ tt_partial of_warp[32];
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
    return head.partials + (tt_i64)result * gridDim.x;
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
        enum { DEPTH = 5 }; /* loads in flight: as a rule, all that a thread has */
        for (unsigned first = threadIdx.x; first < gridDim.x; first += DEPTH * blockDim.x) {
            tt_partial other[DEPTH];
            TT_UNROLL
            for (int k = 0; k < DEPTH; k++) {
                const unsigned block = min(first + k * blockDim.x, gridDim.x - 1);
                other[k].value.u64 = __ldcg(&tt_partials(head, result)[block].value.u64);
                other[k].second.u64 = __ldcg(&tt_partials(head, result)[block].second.u64);
            }
            TT_UNROLL
            for (int k = 0; k < DEPTH; k++)
                if (first + k * blockDim.x < gridDim.x)
                    total = tt_fold_merge(KIND, DOMAIN, total, other[k]);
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
    _Pragma("unroll 1") for (unsigned distance = 16; distance > 0; distance /= 2)
    {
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
    if (gridDim.x == 1)
        return;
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
    for (int word = threadIdx.x; word < TT_ACCUMULATOR_WORDS && gridDim.x > 1; word += blockDim.x)
        *tt_exact_word(sum, word) =
            (tt_i64)atomicExch((tt_u64 *)tt_exact_word(&head.scratch->sum[result], word), 0);
    __syncthreads();
    if (threadIdx.x < 32)
        tt_exact_store_together(sum, type, (void *)out);
}

#endif
