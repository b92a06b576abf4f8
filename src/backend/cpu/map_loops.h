/* The loops for functions.def and for casts. Part of chain_loops.c. */
#ifndef TT_BACKEND_CPU_MAP_LOOPS_H
#define TT_BACKEND_CPU_MAP_LOOPS_H

#include "backend/cpu/loops.h"
#include "kernels/functions.h"

#define FOR_REALS(X, ...) X(F32, f32, __VA_ARGS__) X(F64, f64, __VA_ARGS__)
#define FOR_INTEGERS(X, ...)                                                                       \
    X(I32, i32, __VA_ARGS__)                                                                       \
    X(U32, u32, __VA_ARGS__) X(I64, i64, __VA_ARGS__) X(U64, u64, __VA_ARGS__)
#define FOR_VALUES(X, ...) FOR_REALS(X, __VA_ARGS__) FOR_INTEGERS(X, __VA_ARGS__)

#ifdef __clang__
#define NO_ALIASING _Pragma("clang loop vectorize(assume_safety)")
#else
#define NO_ALIASING _Pragma("GCC ivdep")
#endif

#define MAP_LOOP(loop, Out, A, B, expression)                                                      \
    static void loop(void *out, const void *first, const void *second, const void *third,          \
                     int64_t n)                                                                    \
    {                                                                                              \
        __typeof__(const A) *a = first;                                                            \
        __typeof__(const B) *b = second, *c = third;                                               \
        (void)b, (void)c;                                                                          \
        TT_SIMD                                                                                    \
        for (int64_t i = 0; i < n; i++)                                                            \
            ((Out *)out)[i] = (expression);                                                        \
    }

#define ARGUMENTS_1 a[i], 0, 0
#define ARGUMENTS_2 a[i], b[i], 0
#define ARGUMENTS_3 a[i], b[i], c[i]
#define OUT_SAME(type) tt_##type
#define OUT_TRUTH(type) tt_i32
#define APPLY(function, arguments) function(arguments)
#define CALL(id, type, name, arity, result)                                                        \
    MAP_LOOP(name##_##type, OUT_##result(type), tt_##type, tt_##type,                              \
             APPLY(tt_##name##_##type, ARGUMENTS_##arity))

#ifdef TT_HAVE_LIBMVEC
/* glibc's vector functions, by the names that the vector ABI gives them. */
#if defined(__AVX512F__)
#define MVEC_f32 "_ZGVeN16"
#define MVEC_f64 "_ZGVeN8"
#define MVEC_BYTES 64
#elif defined(__AVX2__)
#define MVEC_f32 "_ZGVdN8"
#define MVEC_f64 "_ZGVdN4"
#define MVEC_BYTES 32
#else
#define MVEC_f32 "_ZGVbN4"
#define MVEC_f64 "_ZGVbN2"
#define MVEC_BYTES 16
#endif
typedef tt_f32 vector_f32 __attribute__((vector_size(MVEC_BYTES)));
typedef tt_f64 vector_f64 __attribute__((vector_size(MVEC_BYTES)));
#define MVEC_SUFFIX_f32 "f"
#define MVEC_SUFFIX_f64 ""
#define MVEC_SIGNATURE_1 "v_"
#define MVEC_SIGNATURE_2 "vv_"
#define MVEC_LIST_1(a, b) a
#define MVEC_LIST_2(a, b) a, b

/* The tail goes through the vector function too: a value must not depend on its place in a tile. */
#define MATH(id, type, name, arity)                                                                \
    vector_##type tt_vector_##name##_##type(MVEC_LIST_##arity(                                     \
        vector_##type,                                                                             \
        vector_##type)) __asm__(MVEC_##type MVEC_SIGNATURE_##arity #name MVEC_SUFFIX_##type);      \
    TT_FN void name##_##type##_once(char *out, const char *a, const char *b, size_t bytes)         \
    {                                                                                              \
        vector_##type x = {0}, y = {0};                                                            \
        x += 0.5F, y += 0.5F;                                                                      \
        memcpy(&x, a, bytes);                                                                      \
        memcpy(&y, b, bytes);                                                                      \
        x = tt_vector_##name##_##type(MVEC_LIST_##arity(x, y));                                    \
        memcpy(out, &x, bytes);                                                                    \
    }                                                                                              \
    static void name##_##type(void *out, const void *a, const void *b, const void *c, int64_t n)   \
    {                                                                                              \
        const size_t bytes = (size_t)n * sizeof(tt_##type);                                        \
        const char *x = a, *y = (arity) == 2 ? b : a;                                              \
        size_t at = 0;                                                                             \
        (void)c;                                                                                   \
        for (; at + MVEC_BYTES <= bytes; at += MVEC_BYTES)                                         \
            name##_##type##_once((char *)out + at, x + at, y + at, MVEC_BYTES);                    \
        if (at < bytes)                                                                            \
            name##_##type##_once((char *)out + at, x + at, y + at, bytes - at);                    \
    }
#else
#define MATH(id, type, name, arity) CALL(id, type, name, arity, SAME)
#endif

#define TT_BOTH(name, arity, result, ...) FOR_VALUES(CALL, name, arity, result)
#define TT_REAL(name, arity, result, ...) FOR_REALS(CALL, name, arity, result)
#define TT_MATH(name, arity) FOR_REALS(MATH, name, arity)
#define TT_BITS(name, arity, result, ...) FOR_INTEGERS(CALL, name, arity, result)
#include "kernels/functions.def"
#undef TT_BOTH
#undef TT_REAL
#undef TT_MATH
#undef TT_BITS

/* clang-format off */
#define FOR_SOURCES(id, to, X)                                                                     \
    X(id, to, I32, i32) X(id, to, U32, u32) X(id, to, I64, i64) X(id, to, U64, u64)                \
    X(id, to, F32, f32) X(id, to, F64, f64)
/* clang-format on */
#define CAST(to_id, to, from_id, from)                                                             \
    MAP_LOOP(cast_##to##_##from, tt_##to, tt_##from, tt_##from, tt_cast_##to##_##from(a[i]))
FOR_VALUES(FOR_SOURCES, CAST)

#endif
