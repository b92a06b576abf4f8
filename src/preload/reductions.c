#include "preload/reductions.h"

#include <string.h>

/* On zeros and ones, the logical operations are the bitwise ones. */
#define DEFINE_TRUTHS(Word)                                                                        \
    static void truths_of_##Word(void *to, const void *from, int64_t count)                        \
    {                                                                                              \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++)                                    \
        {                                                                                          \
            Word word;                                                                             \
            memcpy(&word, (const char *)from + i * (int64_t)sizeof word, sizeof word);             \
            ((Word *)to)[i] = word != 0;                                                           \
        }                                                                                          \
    }
DEFINE_TRUTHS(uint8_t)
DEFINE_TRUTHS(uint16_t)
DEFINE_TRUTHS(uint32_t)
DEFINE_TRUTHS(uint64_t)

/* After an 8-byte value MPI has an int and padding, and Tutti has an 8-byte index. */
static void widen_indices(void *to, const void *from, int64_t count)
{
    const char *pair = from;
    for (tutti_i64_loc *wide = to; count > 0; count--, wide++, pair += sizeof *wide) {
        int index;
        memcpy(&wide->value, pair, sizeof wide->value);
        memcpy(&index, pair + sizeof wide->value, sizeof index);
        wide->index = index;
    }
}

static void narrow_indices(void *to, const void *from, int64_t count)
{
    char *pair = to;
    for (const tutti_i64_loc *wide = from; count > 0; count--, wide++, pair += sizeof *wide) {
        const int index = (int)wide->index;
        memcpy(pair, &wide->value, sizeof wide->value);
        memcpy(pair + sizeof wide->value, &index, sizeof index);
    }
}

#define OF(family) (1U << TM_##family)

/* A complex product is MPI's, because C recovers infinities in it and Tutti does not. */
static const struct {
    MPI_Op op;
    tutti_reduce_kind kind;
    unsigned families;
    bool logical;
} operations[] = {
    {MPI_SUM, TUTTI_REDUCE_SUM, OF(INTEGER) | OF(REAL) | OF(COMPLEX), false},
    {MPI_MAX, TUTTI_REDUCE_MAX, OF(INTEGER) | OF(REAL), false},
    {MPI_MIN, TUTTI_REDUCE_MIN, OF(INTEGER) | OF(REAL), false},
    {MPI_PROD, TUTTI_REDUCE_PROD, OF(INTEGER) | OF(REAL), false},
    {MPI_LAND, TUTTI_REDUCE_AND, OF(INTEGER) | OF(BOOL), true},
    {MPI_LOR, TUTTI_REDUCE_OR, OF(INTEGER) | OF(BOOL), true},
    {MPI_LXOR, TUTTI_REDUCE_XOR, OF(INTEGER) | OF(BOOL), true},
    {MPI_BAND, TUTTI_REDUCE_AND, OF(INTEGER) | OF(BYTE), false},
    {MPI_BOR, TUTTI_REDUCE_OR, OF(INTEGER) | OF(BYTE), false},
    {MPI_BXOR, TUTTI_REDUCE_XOR, OF(INTEGER) | OF(BYTE), false},
    {MPI_MINLOC, TUTTI_REDUCE_MINLOC, OF(PAIR), false},
    {MPI_MAXLOC, TUTTI_REDUCE_MAXLOC, OF(PAIR), false},
};

bool tm_reduction_find(MPI_Op op, const tm_datatype *type, bool prefix, tm_reduction *reduction)
{
    static tm_conversion *const truths[] = {[1] = truths_of_uint8_t,
                                            [2] = truths_of_uint16_t,
                                            [4] = truths_of_uint32_t,
                                            [8] = truths_of_uint64_t};
    size_t k = 0;
    while (k < TT_COUNT_OF(operations) && operations[k].op != op)
        k++;
    if (k == TT_COUNT_OF(operations) || !(operations[k].families >> type->family & 1))
        return false;
    *reduction = (tm_reduction){operations[k].kind, NULL, NULL};
    if (type->family == TM_PAIR && !type->dense)
        *reduction = (tm_reduction){operations[k].kind, widen_indices, narrow_indices};
    if (operations[k].logical && type->family == TM_INTEGER)
        reduction->in = truths[type->size];
    /* The first result of a scan is rank 0's own value, and not its truth. */
    return !(prefix && reduction->in && !reduction->out);
}
