/* Binned sums. Floats are added as the limbs of exact accumulators, so the order in which threads
 * come does not show in the result. A block keeps the words that it meets first in shared memory.
 * In head.bins, word k of all bins comes before word k + 1 of any, since few are in use. */
#ifndef TT_KERNELS_BINS_CUH
#define TT_KERNELS_BINS_CUH

#include "chain.cuh"

/* A word is in halves, because only 32-bit atomics on shared memory are native. */
template <int ROOM> struct alignas(16) tt_bin_cache {
    enum { SLOTS = ROOM / TT_SLOT_WORDS };
    tt_u32 key[SLOTS]; /* 1 + the number of the word in head.bins, or 0 */
    tt_u32 low[SLOTS], high[SLOTS];
};

/* For bins that only count, and all fit. No block takes 2^32 elements. The last word is no bin's:
 * it counts what is left out, which saves a branch. */
template <int ROOM> struct alignas(16) tt_bin_counts {
    tt_u32 count[ROOM];
};

/* An operand's arguments are those of a table, and then these. `spread` is the distance between the
 * slots of a bin's limbs. */
enum { TT_BINS_FIRST_WORD = 4, TT_BINS_FIRST_SLOT, TT_BINS_SPREAD };

template <class Cache> TT_FN void tt_bins_start(Cache &cache)
{
    for (unsigned k = threadIdx.x; k < sizeof cache / sizeof(uint4); k += blockDim.x)
        ((uint4 *)&cache)[k] = uint4();
    __syncthreads();
}

template <int ROOM>
TT_FN void tt_bins_add_word(const tt_chain_head &head, tt_bin_cache<ROOM> &cache, tt_u32 word,
                            tt_u32 slot, tt_u64 x)
{
    slot %= cache.SLOTS;
    tt_u32 key = *(volatile tt_u32 *)&cache.key[slot];
    if (key == 0)
        key = atomicCAS(&cache.key[slot], 0, word + 1);
    if (key != 0 && key != word + 1) {
        atomicAdd(head.bins + word, x);
        return;
    }
    const tt_u32 before = atomicAdd(&cache.low[slot], (tt_u32)x);
    const tt_u32 high = (tt_u32)(x >> 32) + (before + (tt_u32)x < before);
    if (high)
        atomicAdd(&cache.high[slot], high);
}

/* The word of a bin that holds a word of an accumulator. */
template <int TYPE> TT_FN int tt_bin_word(int word)
{
    return TYPE == TT_ID_F64  ? word
           : word >= TT_LIMBS ? word - TT_ACCUMULATOR_WORDS + TT_F32_BIN_WORDS
                              : word - TT_FIRST_F32_LIMB;
}

template <int TYPE, int ROOM, class T>
TT_FN void tt_bins_add(const tt_chain_head &, tt_bin_counts<ROOM> &counts, tt_stray &stray,
                       const tt_u64 *bins, tt_i64 bin, T, bool wanted)
{
    const bool counted = tt_check_index(stray, bin, (tt_u32)bins[2], wanted) & wanted;
    atomicAdd(&counts.count[counted ? (tt_u32)bins[TT_BINS_FIRST_WORD] + (tt_u32)bin : ROOM - 1],
              1);
}

template <int TYPE, int ROOM, class T>
TT_FN void tt_bins_add(const tt_chain_head &head, tt_bin_cache<ROOM> &cache, tt_stray &stray,
                       const tt_u64 *bins, tt_i64 bin, T x, bool wanted)
{
    if (!(tt_check_index(stray, bin, (tt_u32)bins[2], wanted) & wanted & (x != 0)))
        return;
    const tt_u32 word = (tt_u32)bins[TT_BINS_FIRST_WORD] + (tt_u32)bin,
                 slot = (tt_u32)bins[TT_BINS_FIRST_SLOT] + (tt_u32)bin;
    if (tt_bin_words(TYPE) == 1) {
        tt_bins_add_word(head, cache, word, slot, (tt_u64)x);
        return;
    }
    const tt_exact_addend addend = tt_exact_split(x);
    const int first = tt_bin_word<TYPE>(addend.first);
    TT_UNROLL
    for (int k = 0; k < 3; k++)
        if (addend.piece[k])
            tt_bins_add_word(head, cache, word + (first + k) * (tt_u32)bins[2],
                             slot + (first + k) * (tt_u32)bins[TT_BINS_SPREAD], addend.piece[k]);
}

template <int ROOM> TT_FN void tt_bins_post(const tt_chain_head &head, tt_bin_counts<ROOM> &counts)
{
    __syncthreads();
    enum { DEPTH = 8 }; /* loads in flight */
    for (unsigned first = threadIdx.x; first < ROOM; first += DEPTH * blockDim.x) {
        tt_u32 count[DEPTH];
        TT_UNROLL
        for (unsigned k = 0, word = first; k < DEPTH; k++, word += blockDim.x)
            count[k] = word < ROOM - 1 ? counts.count[word] : 0;
        TT_UNROLL
        for (unsigned k = 0, word = first; k < DEPTH; k++, word += blockDim.x)
            if (count[k])
                atomicAdd(head.bins + word, (tt_u64)count[k]);
    }
}

template <int ROOM> TT_FN void tt_bins_post(const tt_chain_head &head, tt_bin_cache<ROOM> &cache)
{
    __syncthreads();
    for (int slot = threadIdx.x; slot < cache.SLOTS; slot += blockDim.x)
        if (cache.key[slot])
            atomicAdd(head.bins + cache.key[slot] - 1,
                      (tt_u64)cache.high[slot] << 32 | cache.low[slot]);
}

TT_FN void tt_bins_store_integers(tt_u64 *words, const tt_u64 *bins, int domain, int type,
                                  unsigned thread, unsigned threads)
{
    enum { DEPTH = 8 }; /* loads in flight */
    const unsigned count = (unsigned)bins[2];
    for (unsigned first = thread; first < count; first += DEPTH * threads) {
        tt_u64 sums[DEPTH];
        TT_UNROLL
        for (unsigned k = 0, bin = first; k < DEPTH; k++, bin += threads)
            sums[k] = bin < count ? words[bin] : 0;
        TT_UNROLL
        for (unsigned k = 0, bin = first; k < DEPTH; k++, bin += threads)
            if (bin < count) {
                tt_fold_store(TT_FOLD_SUM, domain, tt_partial{{sums[k]}}, type,
                              (void *)(bins[0] + bin * bins[1]));
                words[bin] = 0;
            }
    }
}

template <int TYPE> TT_FN void tt_bin_store_float(tt_u64 *words, int stride, int type, void *out)
{
    const tt_limbs limbs = {(const tt_i64 *)words, stride,
                            TYPE == TT_ID_F32 ? TT_FIRST_F32_LIMB : 0, tt_bin_words(TYPE) - 3};
    const tt_span span = tt_limbs_in_use(limbs);
    if (type == TT_ID_F32) {
        *(tt_f32 *)out = tt_limbs_round_f32(limbs, span);
    } else if (type == TT_ID_F64) {
        *(tt_f64 *)out = tt_limbs_round_f64(limbs, span);
    } else {
        tt_accumulator *sum = (tt_accumulator *)out;
        tt_exact_clear(sum);
        for (int i = span.low; i <= span.high; i++)
            *tt_exact_word(sum, i + (i < limbs.count ? limbs.first : TT_LIMBS - limbs.count)) =
                tt_limb(limbs, i);
        tt_exact_normalize(sum);
    }
    for (int i = span.low; i <= span.high; i++)
        words[(tt_i64)i * stride] = 0;
}

/* Rounds each bin and leaves its words at zero, in one block if `ALONE` and else in a whole grid.
 */
template <int TYPE, bool ALONE>
TT_FN void tt_bins_finish(const tt_chain_head &head, const tt_u64 *bins, int domain, int type)
{
    const unsigned thread = threadIdx.x + (ALONE ? 0 : blockIdx.x * TT_THREADS),
                   threads = ALONE ? TT_THREADS : gridDim.x * TT_THREADS, count = (unsigned)bins[2];
    tt_u64 *const words = head.bins + bins[TT_BINS_FIRST_WORD];
    if constexpr (TYPE != TT_ID_F32 && TYPE != TT_ID_F64)
        tt_bins_store_integers(words, bins, domain, type, thread, threads);
    else
        for (unsigned bin = thread; bin < count; bin += threads)
            tt_bin_store_float<TYPE>(words + bin, count, type, (void *)(bins[0] + bin * bins[1]));
}

#endif
