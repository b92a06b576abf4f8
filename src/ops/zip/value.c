#include "ops/zip/value.h"

#include "ops/zip/complex.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

tt_value tt_value_fail(tt_chain *chain, const char *format, ...)
{
    if (chain->status == TUTTI_OK) {
        char text[256];
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        chain->status = tt_fail(TUTTI_ERR_ARGUMENT, "%s", text);
    }
    return (tt_value){.type = TUTTI_I32};
}

tt_value tt_value_integer(tt_chain *chain, uint64_t literal)
{
    const tutti_type type = literal > INT64_MAX ? TUTTI_U64 : TUTTI_I64;
    return (tt_value){type,
                      {tt_chain_constant(chain, type, (tt_word){.u64 = literal})},
                      .weak = true,
                      .most = (double)literal};
}

tt_value tt_value_real(tt_chain *chain, double literal)
{
    return (tt_value){TUTTI_F64, {tt_chain_real(chain, TUTTI_F64, literal)}, .weak = true};
}

tt_value tt_value_of(tutti_type type, tt_ref first, tt_ref second)
{
    return (tt_value){.type = tt_type_in(type, TT_COMPLEX_FAMILY) ? type : tt_types[type].value,
                      .part = {first, second}};
}

static bool is_integer(tt_value value)
{
    return tt_type_in(value.type, TT_INTEGERS);
}

static const tt_word *constant_of(const tt_chain *chain, tt_value value)
{
    const tt_node *node = value.part[0] ? &chain->nodes.at[value.part[0]] : NULL;
    return node && node->code == TT_NODE_CONSTANT && value.weak && !value.part[1] ? &node->constant
                                                                                  : NULL;
}

tt_value tt_value_cast(tt_chain *chain, tt_value value, tutti_type type)
{
    const bool complex = tt_type_in(type, TT_COMPLEX_FAMILY);
    const tutti_type part = tt_part_type(type, 0);
    if (tt_value_is_complex(value) && !complex)
        return tt_value_fail(chain,
                             "a complex value cannot become %s; take its real(), imag() or abs()",
                             tt_types[type].name);
    const tt_ref first = tt_chain_cast(chain, value.part[0], part);
    return tt_value_of(type, first,
                       !complex        ? 0
                       : value.part[1] ? tt_chain_cast(chain, value.part[1], part)
                                       : tt_chain_real(chain, part, 0));
}

static tutti_type common_integer(const tt_chain *chain, tt_value a, tt_value b)
{
    if (a.weak == b.weak)
        return a.type > b.type ? a.type : b.type; /* the order of i32, u32, i64, u64 is C's */
    const tutti_type strong = a.weak ? b.type : a.type;
    const tt_value literal = a.weak ? a : b;
    const tt_word *constant = constant_of(chain, literal);
    const int64_t top = strong == TUTTI_I32 ? INT32_MAX : UINT32_MAX;
    const bool fits =
        constant ? literal.type == TUTTI_I64 && constant->i64 >= INT32_MIN && constant->i64 <= top
                 : literal.most <= (double)top;
    return fits || tt_size_of(strong) == 8 ? strong : literal.type;
}

/* The real type that two values are combined in, in `type`, and whether the result is `weak`. */
static tt_value common(const tt_chain *chain, tt_value a, tt_value b)
{
    if (is_integer(a) && is_integer(b))
        return (tt_value){.type = common_integer(chain, a, b),
                          .weak = a.weak && b.weak,
                          .most = fmax(a.most, b.most)};
    const bool a_decides = !a.weak && !is_integer(a), b_decides = !b.weak && !is_integer(b);
    const bool single = (a_decides || b_decides) &&
                        (!a_decides || tt_types[a.type].value == TUTTI_F32) &&
                        (!b_decides || tt_types[b.type].value == TUTTI_F32);
    return (tt_value){.type = single ? TUTTI_F32 : TUTTI_F64, .weak = !a_decides && !b_decides};
}

/* A real stays real, which saves work when it meets a complex. */
static tt_value promote(tt_chain *chain, tt_value value, tutti_type real)
{
    return tt_value_cast(chain, value, tt_value_is_complex(value) ? tt_complex_type(real) : real);
}

tt_value tt_value_truth(tt_chain *chain, tt_value value)
{
    return value.truth
               ? value
               : tt_value_apply(chain, TT_FN_ne, (tt_value[]){value, tt_value_integer(chain, 0)});
}

tt_value tt_value_select(tt_chain *chain, tt_ref condition, tt_value yes, tt_value no)
{
    tt_value result = common(chain, yes, no);
    if (tt_value_is_complex(yes) || tt_value_is_complex(no))
        result.type = tt_complex_type(result.type);
    result.truth = yes.truth && no.truth;
    yes = tt_value_cast(chain, yes, result.type);
    no = tt_value_cast(chain, no, result.type);
    for (int part = 0; part < 2; part++)
        result.part[part] = tt_chain_select(chain, condition, yes.part[part], no.part[part]);
    return result;
}

/* Literals stay literals under a sign, and small powers are products. */
static bool simplify(tt_chain *chain, tt_function function, const tt_value *arguments,
                     tt_value *result)
{
    const tt_word *constant = constant_of(chain, arguments[function == TT_FN_pow]);
    if (!constant || arguments[function == TT_FN_pow].type != TUTTI_I64)
        return false;
    const int64_t literal = constant->i64;
    *result = arguments[0];
    if (function == TT_FN_neg)
        result->part[0] = tt_chain_integer(chain, TUTTI_I64, (int64_t)(0 - (uint64_t)literal));
    if (function != TT_FN_pow || literal < 2 || literal > 4 || is_integer(arguments[0]))
        return function == TT_FN_neg;
    for (int64_t power = 1; power < literal; power++)
        *result = tt_value_apply(chain, TT_FN_mul, (tt_value[]){*result, arguments[0]});
    return true;
}

/* `widest` is the bound that holds if a function does not make its arguments larger. */
static double bound_of(tt_function function, const tt_value *arguments, double widest)
{
    if (function == TT_FN_add || function == TT_FN_sub)
        return arguments[0].most + arguments[1].most;
    if (function == TT_FN_shift_left)
        return arguments[0].most * exp2(arguments[1].most);
    return function == TT_FN_mul ? arguments[0].most * arguments[1].most : widest;
}

tt_value tt_value_apply(tt_chain *chain, tt_function function, const tt_value *arguments)
{
    const tt_function_info *info = &tt_functions[function];
    tt_value result = arguments[0], promoted[3] = {0};
    if (simplify(chain, function, arguments, &result))
        return result;
    bool complex = false;
    for (int k = 0; k < info->arity; k++) {
        /* A shift has the type of what is shifted, as in C, unless that is a literal. */
        const bool is_count =
            k == 1 && (function == TT_FN_shift_left || function == TT_FN_shift_right);
        if (!is_count || !is_integer(arguments[k]))
            result = common(chain, result, arguments[k]);
        complex |= tt_value_is_complex(arguments[k]);
    }
    if (is_integer(result) && !info->integers)
        result = (tt_value){.type = TUTTI_F64, .weak = true};
    if (!is_integer(result) && !info->floats)
        return tt_value_fail(chain, "this operation takes only integers");
    for (int k = 0; k < info->arity; k++)
        promoted[k] = promote(chain, arguments[k], result.type);
    if (function == TT_FN_shift_left || function == TT_FN_shift_right) {
        /* A count that is too wide must stay so when it is narrowed. */
        const tt_ref count = tt_chain_cast(chain, arguments[1].part[0], TUTTI_U64);
        if (tt_size_of(arguments[1].type) > tt_size_of(result.type))
            promoted[1].part[0] = tt_chain_cast(
                chain,
                tt_chain_call(chain, TT_FN_min, count, tt_chain_integer(chain, TUTTI_U64, 64), 0),
                result.type);
    }

    const bool weak = result.weak && !info->truth;
    if (complex) {
        result = tt_complex_apply(chain, function, promoted);
    } else {
        result.part[0] = tt_chain_call(chain, function, promoted[0].part[0], promoted[1].part[0],
                                       promoted[2].part[0]);
        result.type = info->truth ? TUTTI_I32 : result.type;
    }
    result.weak = weak;
    result.most = weak ? bound_of(function, arguments, result.most) : 0;
    result.truth = info->truth;
    return result;
}

static tt_value make_complex(tt_chain *chain, const tt_value *parts)
{
    tt_value result = common(chain, parts[0], parts[1]);
    if (is_integer(result))
        result = (tt_value){.type = TUTTI_F64, .weak = true};
    for (int part = 0; part < 2; part++)
        result.part[part] = tt_value_cast(chain, parts[part], result.type).part[0];
    result.type = tt_complex_type(result.type);
    return result;
}

static tt_value part_of(tt_chain *chain, tt_value value, int part)
{
    const tutti_type real = tt_types[value.type].value;
    return (tt_value){real,
                      {value.part[part] ? value.part[part] : tt_chain_integer(chain, real, 0)},
                      .weak = value.weak,
                      .most = value.most};
}

static tt_value real_part(tt_chain *chain, const tt_value *z)
{
    return part_of(chain, *z, 0);
}

static tt_value imaginary_part(tt_chain *chain, const tt_value *z)
{
    return part_of(chain, *z, 1);
}

static tt_value conjugate(tt_chain *chain, const tt_value *z)
{
    tt_value result = *z;
    if (tt_value_is_complex(result))
        result.part[1] = tt_chain_call(chain, TT_FN_neg, result.part[1], 0, 0);
    return result;
}

static tt_value squared_magnitude(tt_chain *chain, const tt_value *z)
{
    const tt_value re = part_of(chain, *z, 0), im = part_of(chain, *z, 1);
    const tt_value square = tt_value_apply(chain, TT_FN_mul, (tt_value[]){re, re});
    if (!tt_value_is_complex(*z))
        return square;
    return tt_value_apply(
        chain, TT_FN_add,
        (tt_value[]){square, tt_value_apply(chain, TT_FN_mul, (tt_value[]){im, im})});
}

static tt_value argument(tt_chain *chain, const tt_value *z)
{
    return tt_value_apply(chain, TT_FN_atan2,
                          (tt_value[]){part_of(chain, *z, 1), part_of(chain, *z, 0)});
}

static tt_value clamp(tt_chain *chain, const tt_value *arguments)
{
    return tt_value_apply(chain, TT_FN_min,
                          (tt_value[]){tt_value_apply(chain, TT_FN_max, arguments), arguments[2]});
}

static const struct {
    const char *name;
    int arity;
    tt_value (*build)(tt_chain *chain, const tt_value *arguments);
} composites[] = {
    {"complex", 2, make_complex}, {"real", 1, real_part}, {"imag", 1, imaginary_part},
    {"conj", 1, conjugate},       {"arg", 1, argument},   {"norm", 1, squared_magnitude},
    {"clamp", 3, clamp},
};

static bool has_arity(tt_chain *chain, const char *name, int arity, int count, tt_value *result)
{
    if (count != arity)
        *result =
            tt_value_fail(chain, "`%s` takes %d argument%s", name, arity, arity > 1 ? "s" : "");
    return count == arity;
}

bool tt_value_call(tt_chain *chain, const char *name, const tt_value *arguments, int count,
                   tt_value *result)
{
    for (tt_function function = 0; function < TT_FUNCTION_COUNT; function++)
        if (strcmp(name, tt_functions[function].name) == 0) {
            if (has_arity(chain, name, tt_functions[function].arity, count, result))
                *result = tt_value_apply(chain, function, arguments);
            return true;
        }
    for (size_t k = 0; k < TT_COUNT_OF(composites); k++)
        if (strcmp(name, composites[k].name) == 0) {
            if (has_arity(chain, name, composites[k].arity, count, result))
                *result = composites[k].build(chain, arguments);
            return true;
        }
    for (tutti_type type = 0; tt_type_in(type, TT_NUMBERS); type++)
        if (strcmp(name, tt_types[type].name) == 0) {
            if (has_arity(chain, name, 1, count, result))
                *result = tt_value_cast(chain, arguments[0], type);
            return true;
        }
    return false;
}
