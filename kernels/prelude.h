/* What the element arithmetic needs in order to compile both as C and, under NVRTC, as CUDA C. */
#ifndef TT_KERNELS_PRELUDE_H
#define TT_KERNELS_PRELUDE_H

#ifdef __CUDACC__
#define TT_FN static __device__ __forceinline__
#define TT_COLD_FN static __device__ __noinline__
#define TT_UNROLL _Pragma("unroll")
#define TT_ROLLED _Pragma("unroll 1") /* off the hot path, where code costs more than a loop */
typedef signed char tt_i8;
typedef unsigned char tt_u8;
typedef short tt_i16;
typedef unsigned short tt_u16;
typedef int tt_i32;
typedef unsigned tt_u32;
typedef long long tt_i64;
typedef unsigned long long tt_u64;
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#define TT_FN static inline __attribute__((always_inline, unused))
#define TT_COLD_FN static __attribute__((noinline, unused))
#define TT_UNROLL _Pragma("GCC unroll 16")
#define TT_ROLLED
typedef int8_t tt_i8;
typedef uint8_t tt_u8;
typedef int16_t tt_i16;
typedef uint16_t tt_u16;
typedef int32_t tt_i32;
typedef uint32_t tt_u32;
typedef int64_t tt_i64;
typedef uint64_t tt_u64;
#endif

typedef float tt_f32;
typedef double tt_f64;

#define TT_PASTE_(a, b) a##b
#define TT_PASTE(a, b) TT_PASTE_(a, b)

#define TT_I64_MAX ((tt_i64)0x7fffffffffffffffLL)

#define TT_BIT_CAST(name, To, From)                                                                \
    TT_FN To name(From from)                                                                       \
    {                                                                                              \
        To to;                                                                                     \
        memcpy(&to, &from, sizeof to);                                                             \
        return to;                                                                                 \
    }
TT_BIT_CAST(tt_f32_bits, tt_u32, tt_f32)
TT_BIT_CAST(tt_f64_bits, tt_u64, tt_f64)
TT_BIT_CAST(tt_f32_from_bits, tt_f32, tt_u32)
TT_BIT_CAST(tt_f64_from_bits, tt_f64, tt_u64)

/* A scalar of any type that a chain computes in. */
typedef union tt_word {
    tt_u64 u64;
    tt_i64 i64;
    tt_f64 f64;
    tt_u32 u32;
    tt_i32 i32;
    tt_f32 f32;
} tt_word;

#endif
