#include "reference.h"

#include <math.h>
#include <string.h>

bool is_integer(tutti_type type)
{
    return type <= TUTTI_U64;
}

bool is_complex(tutti_type type)
{
    return type == TUTTI_C64 || type == TUTTI_C128;
}

bool is_located(tutti_type type)
{
    return type >= TUTTI_I32_LOC && type <= TUTTI_F64_LOC;
}

static bool is_signed(tutti_type type)
{
    return tutti_type_name(type)[0] == 'i';
}

static int mantissa_bits(tutti_type type)
{
    switch (type) {
    case TUTTI_F8E4M3: return 3;
    case TUTTI_F8E5M2: return 2;
    case TUTTI_F16: return 10;
    case TUTTI_BF16: return 7;
    case TUTTI_F32:
    case TUTTI_C64: return 23;
    default: return 52;
    }
}

double unit_roundoff(tutti_type type)
{
    return ldexp(1, -mantissa_bits(type) - 1);
}

static double decode(tutti_type type, uint64_t code)
{
    const int width = 8 * (int)tutti_type_size(type) - 1, mantissa = mantissa_bits(type);
    const int bias = (1 << (width - mantissa - 1)) - 1,
              exponent = (int)(code % (1U << width)) >> mantissa;
    const double fraction = ldexp((double)(code % (UINT64_C(1) << mantissa)), -mantissa),
                 sign = code >> width ? -1 : 1;
    if (type == TUTTI_F8E4M3 ? code % 128 == 127 : exponent == 2 * bias + 1)
        return fraction == 0 ? sign * INFINITY : NAN;
    return sign * (exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias));
}

/* Codes are in the order of their magnitudes, with NaN last. */
static uint64_t encode(tutti_type type, double value)
{
    const uint64_t sign = UINT64_C(1) << (8 * tutti_type_size(type) - 1);
    uint64_t code = 0;
    for (uint64_t bit = sign / 2; bit; bit /= 2)
        if (isnan(value) || decode(type, code | bit) <= fabs(value))
            code |= bit;
    return signbit(value) ? code | sign : code;
}

static uint64_t extend(tutti_type type, uint64_t bits)
{
    const uint64_t top = UINT64_C(1) << (8 * tutti_type_size(type) - 1);
    bits &= top - 1 + top;
    return is_signed(type) ? (bits ^ top) - top : bits;
}

/* clang-format off */
#define TWO_PARTS(X)                                                                               \
    X(TUTTI_C64, float, float) X(TUTTI_C128, double, double)                                       \
    X(TUTTI_I32_LOC, int32_t, int32_t) X(TUTTI_I64_LOC, int64_t, int64_t)                          \
    X(TUTTI_F32_LOC, float, int32_t) X(TUTTI_F64_LOC, double, int64_t)
/* clang-format on */

number load_number(tutti_type type, const void *element)
{
    uint64_t bits = 0;
    switch (type) {
#define LOAD(id, First, Second)                                                                    \
    case id:                                                                                       \
        return (number){0, (double)((const First *)element)[0],                                    \
                        (double)((const Second *)element)[1]};
        TWO_PARTS(LOAD)
    case TUTTI_F32: return (number){.re = *(const float *)element};
    case TUTTI_F64: return (number){.re = *(const double *)element};
    default: memcpy(&bits, element, tutti_type_size(type));
    }
    return is_integer(type) ? (number){.bits = extend(type, bits)}
                            : (number){.re = decode(type, bits)};
}

void store_number(tutti_type type, number value, void *element)
{
    switch (type) {
#define STORE(id, First, Second)                                                                   \
    case id:                                                                                       \
        ((First *)element)[0] = (First)value.re;                                                   \
        ((Second *)element)[1] = (Second)value.im;                                                 \
        return;
        TWO_PARTS(STORE)
    case TUTTI_F32: *(float *)element = (float)value.re; return;
    case TUTTI_F64: *(double *)element = value.re; return;
    default: value.bits = is_integer(type) ? value.bits : encode(type, value.re);
    }
    memcpy(element, &value.bits, tutti_type_size(type));
}

number input_number(tutti_type type, tutti_reduce_kind kind, int from_rank, uint64_t random)
{
    if (is_integer(type))
        return (number){.bits = extend(type, kind == TUTTI_REDUCE_PROD ? random | 1 : random)};
    if (is_located(type))
        return (number){0, (double)(random % 3), (double)(random >> 8 & 0xffff)};
    const double sign = random >> 40 & 1 ? -1 : 1, size = from_rank == 1 ? 2 : 1;
    if (kind == TUTTI_REDUCE_PROD)
        return (number){0, sign * size, is_complex(type) ? (double)(random >> 41 & 1) : 0};
    /* The smallest float holds every whole number only up to 8. */
    const uint64_t half = tutti_type_size(type) >= 4 ? 1000 : from_rank < 8;
    return (number){0, (double)(random % (2 * half + 1)) - (double)half,
                    is_complex(type) ? (double)(random >> 54) : 0};
}

static bool is_less(tutti_type type, number a, number b)
{
    if (is_integer(type))
        return is_signed(type) ? (int64_t)a.bits < (int64_t)b.bits : a.bits < b.bits;
    return a.re < b.re;
}

number reduce_numbers(tutti_type type, tutti_reduce_kind kind, number a, number b)
{
    const bool tie = a.re == b.re && b.im < a.im;
    number c = {a.bits + b.bits, a.re + b.re, a.im + b.im};
    switch (kind) {
    case TUTTI_REDUCE_MIN: return is_less(type, b, a) || isnan(a.re) ? b : a;
    case TUTTI_REDUCE_MAX: return is_less(type, a, b) || isnan(a.re) ? b : a;
    case TUTTI_REDUCE_MINLOC: return is_less(type, b, a) || tie ? b : a;
    case TUTTI_REDUCE_MAXLOC: return is_less(type, a, b) || tie ? b : a;
    case TUTTI_REDUCE_PROD:
        c = (number){a.bits * b.bits, a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
        break;
    case TUTTI_REDUCE_AND: c.bits = a.bits & b.bits; break;
    case TUTTI_REDUCE_OR: c.bits = a.bits | b.bits; break;
    case TUTTI_REDUCE_XOR: c.bits = a.bits ^ b.bits; break;
    default: break;
    }
    c.bits = is_integer(type) ? extend(type, c.bits) : 0;
    return c;
}

number average_of_sum(tutti_type type, number sum, int count)
{
    return (number){is_signed(type) ? (uint64_t)((int64_t)sum.bits / count)
                                    : sum.bits / (uint64_t)count,
                    sum.re / count, sum.im / count};
}
