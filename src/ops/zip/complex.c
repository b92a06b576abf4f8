#include "ops/zip/complex.h"

/* A real number has no `im`, and so costs no arithmetic on zeros. */
typedef struct {
    tt_ref re, im;
} pair;

#define OP(function, a, b) tt_chain_call(chain, TT_FN_##function, a, b, 0)
#define FN(function, a) OP(function, a, 0)

static tt_ref number(tt_chain *chain, tt_ref like, double value)
{
    return tt_chain_real(chain, tt_chain_type(chain, like), value);
}

static tt_ref imaginary(tt_chain *chain, pair z)
{
    return z.im ? z.im : number(chain, z.re, 0);
}

static pair multiply(tt_chain *chain, pair a, pair b)
{
    if (!a.im || !b.im)
        return (pair){OP(mul, a.re, b.re), a.im ? OP(mul, a.im, b.re) : OP(mul, a.re, b.im)};
    return (pair){OP(sub, OP(mul, a.re, b.re), OP(mul, a.im, b.im)),
                  OP(add, OP(mul, a.re, b.im), OP(mul, a.im, b.re))};
}

/* The divisor is scaled to about 1 first, so that its square neither overflows nor vanishes. */
static pair divide(tt_chain *chain, pair a, pair b)
{
    if (!b.im)
        return (pair){OP(div, a.re, b.re), OP(div, a.im, b.re)};
    const tt_ref scale = OP(max, FN(abs, b.re), FN(abs, b.im));
    const pair unit = {OP(div, b.re, scale), FN(neg, OP(div, b.im, scale))};
    const tt_ref divisor = OP(sub, OP(mul, b.re, unit.re), OP(mul, b.im, unit.im));
    return divide(chain, multiply(chain, a, unit), (pair){divisor, 0});
}

static pair exponential(tt_chain *chain, pair z)
{
    return multiply(chain, (pair){FN(exp, z.re), 0}, (pair){FN(cos, z.im), FN(sin, z.im)});
}

static pair logarithm(tt_chain *chain, pair z)
{
    const tt_ref im = imaginary(chain, z);
    return (pair){FN(log, OP(hypot, z.re, im)), OP(atan2, im, z.re)};
}

static pair square_root(tt_chain *chain, pair z)
{
    const tt_ref half = number(chain, z.re, 0.5), zero = number(chain, z.re, 0);
    const tt_ref large =
        FN(sqrt, OP(add, OP(mul, half, OP(hypot, z.re, z.im)), OP(mul, half, FN(abs, z.re))));
    const tt_ref small = tt_chain_select(chain, OP(eq, large, zero), zero,
                                         OP(div, OP(mul, half, FN(abs, z.im)), large));
    const tt_ref left = OP(lt, z.re, zero);
    return (pair){tt_chain_select(chain, left, small, large),
                  OP(copysign, tt_chain_select(chain, left, large, small), z.im)};
}

static pair power(tt_chain *chain, pair a, pair b)
{
    const tt_ref zero = number(chain, a.re, 0);
    const tt_ref is_zero = OP(bit_and, OP(eq, a.re, zero), OP(eq, imaginary(chain, a), zero));
    const pair z = exponential(chain, multiply(chain, logarithm(chain, a), b));
    return (pair){tt_chain_select(chain, is_zero, OP(pow, zero, b.re), z.re),
                  tt_chain_select(chain, is_zero, zero, z.im)};
}

static pair build(tt_chain *chain, tt_function function, pair a, pair b)
{
    switch (function) {
    case TT_FN_add:
        return (pair){OP(add, a.re, b.re), !a.im ? b.im : !b.im ? a.im : OP(add, a.im, b.im)};
    case TT_FN_sub:
        return (pair){OP(sub, a.re, b.re), !a.im   ? FN(neg, b.im)
                                           : !b.im ? a.im
                                                   : OP(sub, a.im, b.im)};
    case TT_FN_mul: return multiply(chain, a, b);
    case TT_FN_div: return divide(chain, a, b);
    case TT_FN_neg: return (pair){FN(neg, a.re), FN(neg, a.im)};
    case TT_FN_exp: return exponential(chain, a);
    case TT_FN_log: return logarithm(chain, a);
    case TT_FN_sqrt: return square_root(chain, a);
    case TT_FN_pow: return power(chain, a, b);
    case TT_FN_abs: return (pair){OP(hypot, a.re, a.im), 0};
    case TT_FN_eq:
        return (pair){
            OP(bit_and, OP(eq, a.re, b.re), OP(eq, imaginary(chain, a), imaginary(chain, b))), 0};
    case TT_FN_ne:
        return (pair){
            OP(bit_or, OP(ne, a.re, b.re), OP(ne, imaginary(chain, a), imaginary(chain, b))), 0};
    case TT_FN_isnan: return (pair){OP(bit_or, FN(isnan, a.re), FN(isnan, a.im)), 0};
    case TT_FN_isinf: return (pair){OP(bit_or, FN(isinf, a.re), FN(isinf, a.im)), 0};
    case TT_FN_isfinite: return (pair){OP(bit_and, FN(isfinite, a.re), FN(isfinite, a.im)), 0};
    default:
        (void)tt_value_fail(chain, "this operation does not take complex numbers");
        return (pair){0, 0};
    }
}

tt_value tt_complex_apply(tt_chain *chain, tt_function function, const tt_value *arguments)
{
    if (chain->status != TUTTI_OK)
        return (tt_value){.type = TUTTI_I32};
    const pair z = build(chain, function, (pair){arguments[0].part[0], arguments[0].part[1]},
                         (pair){arguments[1].part[0], arguments[1].part[1]});
    const tutti_type real = tt_chain_type(chain, z.re);
    return (tt_value){.type = z.im ? tt_complex_type(real) : real, .part = {z.re, z.im}};
}
