/* Binned sums. Floats are added as the limbs of exact accumulators, so the order in which threads
 * come does not show in the result. A block keeps the words that it meets first in shared memory.
 */
#ifndef TT_KERNELS_BINS_CUH
#define TT_KERNELS_BINS_CUH

#include "chain.cuh"

enum { TT_BIN_SLOTS = 2048 };

/* A word is in halves, because only 32-bit atomics on shared memory are native. */
struct tt_bin_cache {
    tt_u32 key[TT_BIN_SLOTS]; /* 1 + the number of the word in head.bins, or 0 */
    tt_u32 low[TT_BIN_SLOTS], high[TT_BIN_SLOTS];
};

/* An operand's arguments are those of a table, and then these. `spread` is the distance between the
 * slots of a bin's limbs. */
enum { TT_BINS_FIRST_WORD = 4, TT_BINS_FIRST_SLOT, TT_BINS_SPREAD };

TT_FN void tt_bins_start(tt_bin_cache &cache)
{
    for (int slot = threadIdx.x; slot < TT_BIN_SLOTS; slot += blockDim.x)
        cache.key[slot] = cache.low[slot] = cache.high[slot] = 0;
    __syncthreads();
}

TT_FN void tt_bins_add_word(const tt_chain_head &head, tt_bin_cache &cache, tt_u32 word,
                            tt_u32 slot, tt_u64 x)
{
    slot %= TT_BIN_SLOTS;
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

template <int TYPE, class T>
TT_FN void tt_bins_add(const tt_chain_head &head, tt_bin_cache &cache, const tt_u64 *bins,
                       tt_i64 bin, T x, bool wanted)
{
    if (!tt_check_index(head, TT_FAULT_BIN, bins, bin, bins[2], wanted) || !wanted || x == 0)
        return;
    const tt_u32 word = (tt_u32)bins[TT_BINS_FIRST_WORD] + (tt_u32)bin * tt_bin_words(TYPE),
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
            tt_bins_add_word(head, cache, word + first + k,
                             slot + (first + k) * (tt_u32)bins[TT_BINS_SPREAD], addend.piece[k]);
}

TT_FN void tt_bins_post(const tt_chain_head &head, tt_bin_cache &cache)
{
    __syncthreads();
    for (int slot = threadIdx.x; slot < TT_BIN_SLOTS; slot += blockDim.x)
        if (cache.key[slot])
            atomicAdd(head.bins + cache.key[slot] - 1,
                      (tt_u64)cache.high[slot] << 32 | cache.low[slot]);
}

/* In a kernel of its own. It rounds each bin, and leaves its words at zero. */
template <int TYPE>
TT_FN void tt_bins_finish(const tt_chain_head &head, const tt_u64 *bins, int domain, int type)
{
    for (tt_i64 bin = blockIdx.x * TT_THREADS + threadIdx.x; bin < (tt_i64)bins[2];
         bin += gridDim.x * TT_THREADS) {
        tt_u64 *words = head.bins + bins[TT_BINS_FIRST_WORD] + bin * tt_bin_words(TYPE);
        void *out = (void *)(bins[0] + bin * (tt_i64)bins[1]);
        if constexpr (TYPE != TT_ID_F32 && TYPE != TT_ID_F64) {
            tt_fold_store(TT_FOLD_SUM, domain, tt_partial{{*words}}, type, out);
            *words = 0;
        } else {
            tt_accumulator sum;
            TT_ROLLED
            for (int word = 0; word < TT_ACCUMULATOR_WORDS; word++) {
                const int place = tt_bin_word<TYPE>(word);
                const bool kept =
                    place >= 0 && (word >= TT_LIMBS || place < tt_bin_words(TYPE) - 3);
                *tt_exact_word(&sum, word) = kept ? words[place] : 0;
                if (*tt_exact_word(&sum, word))
                    words[place] = 0;
            }
            tt_exact_store(&sum, type, out);
        }
    }
}

#endif
