/* The reductions of zips. Each is carried in i64, u64 or f64: its domain. */
#ifndef TT_KERNELS_FOLD_H
#define TT_KERNELS_FOLD_H

#include "exact.h"
#include "reductions.h"

typedef enum {
    TT_FOLD_SUM,
    TT_FOLD_PROD,
    TT_FOLD_MIN,
    TT_FOLD_MAX,
    TT_FOLD_ARGMIN,
    TT_FOLD_ARGMAX,
    TT_FOLD_COMPLEX_SUM,
    TT_FOLD_COMPLEX_PROD,
    TT_FOLD_EXACT_SUM, /* carried in an accumulator instead */
    TT_FOLD_KINDS
} tt_fold_kind;

typedef struct {
    tt_word value;
    tt_word second; /* the imaginary part, or the index */
} tt_partial;

#define TT_FOLD_IN(reduction)                                                                      \
    if (domain == TT_ID_F64)                                                                       \
        a.value.f64 = tt_##reduction##_f64(a.value.f64, b.value.f64);                              \
    else if (domain == TT_ID_I64)                                                                  \
        a.value.i64 = tt_##reduction##_i64(a.value.i64, b.value.i64);                              \
    else                                                                                           \
        a.value.u64 = tt_##reduction##_u64(a.value.u64, b.value.u64);                              \
    return a

#define TT_FOLD_BEATS(member, before)                                                              \
    TT_BEATS(b.value.member, before, a.value.member, b.second.i64 < a.second.i64)
#define TT_FOLD_PICK(before)                                                                       \
    (domain == TT_ID_F64   ? TT_FOLD_BEATS(f64, before)                                            \
     : domain == TT_ID_I64 ? TT_FOLD_BEATS(i64, before)                                            \
                           : TT_FOLD_BEATS(u64, before))

TT_FN tt_partial tt_fold_merge(int kind, int domain, tt_partial a, tt_partial b)
{
    switch (kind) {
    case TT_FOLD_SUM: TT_FOLD_IN(SUM);
    case TT_FOLD_PROD: TT_FOLD_IN(PROD);
    case TT_FOLD_MIN: TT_FOLD_IN(MIN);
    case TT_FOLD_MAX: TT_FOLD_IN(MAX);
    case TT_FOLD_ARGMIN: return TT_FOLD_PICK(<) ? b : a;
    case TT_FOLD_ARGMAX: return TT_FOLD_PICK(>) ? b : a;
    default: break;
    }
    const tt_c128 x = {a.value.f64, a.second.f64}, y = {b.value.f64, b.second.f64};
    const tt_c128 z = kind == TT_FOLD_COMPLEX_SUM ? tt_SUM_c128(x, y) : tt_PROD_c128(x, y);
    a.value.f64 = z.re;
    a.second.f64 = z.im;
    return a;
}

#define TT_FOLD_NUMBER(name, word)                                                                 \
    (domain == TT_ID_F64   ? (tt_##name)(word).f64                                                 \
     : domain == TT_ID_I64 ? (tt_##name)(word).i64                                                 \
                           : (tt_##name)(word).u64)
#define TT_FOLD_STORE(id, name)                                                                    \
    case TT_ID_##id:                                                                               \
        *(tt_##name *)out = TT_FOLD_NUMBER(name, total.value);                                     \
        break
#define TT_FOLD_STORE_COMPLEX(id, name, part)                                                      \
    case TT_ID_##id:                                                                               \
        ((tt_##name *)out)->re = TT_FOLD_NUMBER(part, total.value);                                \
        ((tt_##name *)out)->im = TT_FOLD_NUMBER(part, total.second);                               \
        break
#define TT_FOLD_STORE_LOCATED(id, name, Index, none)                                               \
    case TT_ID_##id##_LOC:                                                                         \
        ((tt_##name##_loc *)out)->value = TT_FOLD_NUMBER(name, total.value);                       \
        ((tt_##name##_loc *)out)->index =                                                          \
            (Index)(total.second.i64 < (none) ? total.second.i64 : (none));                        \
        break

/* Writes a finished reduction as an element of `type`. Floats never go to integers here. */
TT_FN void tt_fold_store(int kind, int domain, tt_partial total, int type, void *out)
{
    if ((kind == TT_FOLD_ARGMIN || kind == TT_FOLD_ARGMAX) && type < TT_ID_I32_LOC) {
        total.value.i64 = total.second.i64 == TT_I64_MAX ? -1 : total.second.i64;
        domain = TT_ID_I64;
    }
    switch (type) {
        TT_FOLD_STORE(I32, i32);
        TT_FOLD_STORE(U32, u32);
        TT_FOLD_STORE(I64, i64);
        TT_FOLD_STORE(U64, u64);
        TT_FOLD_STORE(F32, f32);
        TT_FOLD_STORE(F64, f64);
        TT_FOLD_STORE_COMPLEX(C64, c64, f32);
        TT_FOLD_STORE_COMPLEX(C128, c128, f64);
        TT_FOLD_STORE_LOCATED(I32, i32, tt_i32, 0x7fffffff);
        TT_FOLD_STORE_LOCATED(I64, i64, tt_i64, TT_I64_MAX);
        TT_FOLD_STORE_LOCATED(F32, f32, tt_i32, 0x7fffffff);
        TT_FOLD_STORE_LOCATED(F64, f64, tt_i64, TT_I64_MAX);
    default: break;
    }
}

/* Writes an exact sum: whole into an accumulator, rounded into an f32 or an f64. */
TT_FN void tt_exact_store(const tt_accumulator *sum, int type, void *out)
{
    if (type == TT_ID_F32)
        *(tt_f32 *)out = tt_exact_round_f32(sum);
    else if (type == TT_ID_F64)
        *(tt_f64 *)out = tt_exact_round_f64(sum);
    else
        tt_exact_normalize_into((tt_accumulator *)out, sum);
}

#endif
