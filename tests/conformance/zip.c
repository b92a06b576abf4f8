/* The zip language, against the same expressions in C. */
#include "reference.h"
#include "support.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 1237 }; /* several tiles, and no multiple of a vector */

static tutti_view numbers(tutti_type type, uint64_t seed, double low, double high)
{
    char *elements = host_array(N, tutti_type_size(type));
    for (size_t i = 0; i < N; i++) {
        const uint64_t random = scramble(seed, i, 0);
        const double re = low + (high - low) * ldexp((double)(random >> 11), -53);
        store_number(type,
                     (number){(uint64_t)(int64_t)floor(re), re,
                              low + (high - low) * (double)(random % 997) / 997},
                     elements + i * tutti_type_size(type));
    }
    return array_of(type, N, elements);
}

static number at(tutti_type type, const void *elements, size_t i)
{
    return load_number(type, (const char *)elements + i * tutti_type_size(type));
}

/* Several expressions go into one zip, since each zip is a kernel to compile. */
#define TEXT(column, ...) "y" #column " = " #__VA_ARGS__ ";"
#define ARGUMENT(column, ...)                                                                      \
    tutti_arg_view("y" #column, tutti_view_slice(results, 0, (column) * (int64_t)N, N)),
#define ONE_MORE(column, ...) 1,
#define COLUMNS(LIST) (int64_t) COUNT_OF(((int[]){LIST(ONE_MORE)}))

/* clang-format off */
#define MATH(X)                                                                                    \
    X(0, exp(a) + exp2(b) + expm1(a)) X(1, log(a) + log2(b) - log10(a) + log1p(b))                 \
    X(2, sin(a) * cos(b) + tan(a)) X(3, asin(a) + acos(a) * atan(b) + atan2(a, b))                 \
    X(4, sinh(a) + cosh(b) * tanh(a)) X(5, asinh(a) + acosh(b) + atanh(a))                         \
    X(6, pow(b, a) + pow(b, 3) + cbrt(b) + sqrt(b) + hypot(a, b)) X(7, erf(a) - 2 * erfc(b) + tgamma(b)) \
    X(8, floor(b) + 10 * ceil(b) + 100 * trunc(-b) + 1000 * round(b) + rint(b) / 8)                \
    X(9, copysign(a, -b) + fma(a, b, 1) - -a / b) X(10, a < 0.5 && !(b >= 2) || a > 0.8 ? a : b)
/* clang-format on */

static void real_functions(void **state)
{
    (void)state;
    for (tutti_type type = TUTTI_F32; type <= TUTTI_F64; type++) {
        const tutti_view as = numbers(type, 1, 0.1, 0.9), bs = numbers(type, 2, 1.1, 3);
        const tutti_view results = allocate(TUTTI_MEMORY, type, COLUMNS(MATH) * N);
        OK(tutti_zip(rec, MATH(TEXT), MATH(ARGUMENT) tutti_arg_view("a", as),
                     tutti_arg_view("b", bs)));
        const void *y = fetch(results), *first = fetch(as), *second = fetch(bs);
        for (size_t i = 0; i < N; i++) {
            const double a = at(type, first, i).re, b = at(type, second, i).re;
#pragma GCC diagnostic ignored "-Wparentheses"
#define CHECK_REAL(column, ...)                                                                    \
    CLOSE(at(type, y, (column) * (size_t)N + i).re, (__VA_ARGS__), 400 * unit_roundoff(type));
            MATH(CHECK_REAL)
        }
    }
}

/* clang-format off */
#define INTEGERS(X)                                                                                \
    X(0, a + b * 3 - 7) X(1, a / b + a % b) X(2, (a & b | ~a ^ 0x55) >> 2) X(3, b << b % 8)        \
    X(4, (a <= b) + 2 * (a == -b) + 4 * (a != 0)) X(5, a > 0 ? -a : a < -50 ? 1 : 2)
/* clang-format on */

static void integer_operators(void **state)
{
    (void)state;
    static const tutti_type types[] = {TUTTI_I8, TUTTI_I32, TUTTI_I64};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        const tutti_view as = numbers(types[t], 1, -100, 100), bs = numbers(types[t], 2, 1, 100);
        const tutti_view results = allocate(TUTTI_MEMORY, TUTTI_I32, COLUMNS(INTEGERS) * N);
        OK(tutti_zip(rec, INTEGERS(TEXT), INTEGERS(ARGUMENT) tutti_arg_view("a", as),
                     tutti_arg_view("b", bs)));
        const int32_t *y = fetch(results);
        const void *first = fetch(as), *second = fetch(bs);
        for (size_t i = 0; i < N; i++) {
            const int64_t a = (int64_t)at(types[t], first, i).bits,
                          b = (int64_t)at(types[t], second, i).bits;
#define CHECK_INTEGER(column, ...) assert_int_equal(y[(column) * (size_t)N + i], (__VA_ARGS__));
            INTEGERS(CHECK_INTEGER)
        }
    }
}

static void complex_numbers(void **state)
{
    (void)state;
    for (tutti_type type = TUTTI_C64; type <= TUTTI_C128; type++) {
        const tutti_view a = numbers(type, 1, -2, 2), b = numbers(type, 2, 0.5, 2),
                         y = allocate(TUTTI_MEMORY, type, N);
        const double complex c = 0.5 - 2 * I;
        OK(tutti_zip(rec,
                     "t = a * b - 2 / b + conj(a) / 3; y = t + exp(I * real(a)) * sqrt(a) + log(b) "
                     "+ pow(b, a) / 9;"
                     "y += complex(abs(a), norm(b)) * (a == a) + arg(a) - imag(b) * c",
                     V(a), V(b), V(y), TUTTI_PARAM(c)));
        const void *got = fetch(y), *first = fetch(a), *second = fetch(b);
        for (size_t i = 0; i < N; i++) {
            const double complex p = at(type, first, i).re + I * at(type, first, i).im;
            const double complex q = at(type, second, i).re + I * at(type, second, i).im;
            const double complex wanted = p * q - 2 / q + conj(p) / 3 +
                                          cexp(I * creal(p)) * csqrt(p) + clog(q) + cpow(q, p) / 9 +
                                          cabs(p) + I * cabs(q) * cabs(q) + carg(p) - cimag(q) * c;
            CLOSE(cabs(at(type, got, i).re + I * at(type, got, i).im - wanted), 0,
                  400 * unit_roundoff(type));
        }
    }
}

/* Some of these can be done in 8 or 16 bits, and others only seem to. */
/* clang-format off */
#define NARROW(X)                                                                                  \
    X(0, a * b + 3 - a) X(1, a > b ? a - b : 0) X(2, a + b > 100 ? a : b) X(3, a < 300 ? -a : ~b)  \
    X(4, (a & b | 5) <= b) X(5, (a + b) / 2) X(6, a == b || a > -3 && b != 7) X(7, 9 - a * b)      \
    X(8, (a ^ -1) < b) X(9, a <= p ? p : b) X(10, a - b ? 1000 : a) X(11, (a < b ? a : -1) < 2)    \
    X(12, (a + p) * b) X(13, a < other) X(14, a * other + b)
/* clang-format on */

static void check_narrow(tutti_type type, tutti_type out, int64_t step)
{
    const double most = tutti_type_size(type) == 1 ? 256 : 65536;
    const int64_t n = N / step, rows = COLUMNS(NARROW);
    const tutti_type other_type = type ^ 1; /* of the other sign */
    const tutti_view as = tutti_view_slice(tutti_view_step(numbers(type, 1, 0, most), 0, step), 0,
                                           0, n),
                     bs = tutti_view_slice(numbers(type, 2, 0, most), 0, 0, n),
                     others = tutti_view_slice(numbers(other_type, 3, 0, most), 0, 0, n);
    const tutti_view results = allocate(TUTTI_MEMORY, out, rows * N);
    const int16_t parameter = 77;
#define STEPPED(column, ...)                                                                       \
    tutti_arg_view(                                                                                \
        "y" #column,                                                                               \
        tutti_view_step(tutti_view_slice(results, 0, (column) * (int64_t)N, n * step), 0, step)),
    OK(tutti_zip(rec, NARROW(TEXT), NARROW(STEPPED) tutti_arg_view("a", as),
                 tutti_arg_view("b", bs), tutti_arg_view("other", others),
                 tutti_arg_param("p", TUTTI_I16, &parameter)));
    const void *y = fetch(results), *first = fetch(as), *second = fetch(bs), *third = fetch(others);
    for (size_t i = 0; i < (size_t)n; i++) {
        const int64_t a = (int64_t)at(type, first, i).bits, b = (int64_t)at(type, second, i).bits,
                      other = (int64_t)at(other_type, third, i).bits, p = parameter;
        const uint64_t mask = UINT64_MAX >> (64 - 8 * tutti_type_size(out));
#define CHECK_NARROW(column, ...)                                                                  \
    if ((at(out, y, (column) * (size_t)N + i * (size_t)step).bits ^ (uint64_t)(__VA_ARGS__)) &     \
        mask)                                                                                      \
        FAIL("%s is wrong for %lld and %lld", #__VA_ARGS__, (long long)a, (long long)b);
        NARROW(CHECK_NARROW)
    }
}

static void narrow_integers_are_promoted(void **state)
{
    (void)state;
    for (tutti_type type = TUTTI_I8; type <= TUTTI_U16; type++) {
        describe("%s", tutti_type_name(type));
        check_narrow(type, type, 1);
        check_narrow(type, TUTTI_I32, 1);
        check_narrow(type, type ^ 2, 3);
    }
}

static char *write_expression(char *text, int depth, uint64_t *seed)
{
    static const char *const leaves[] = {"a", "b",   "a",   "b",  "p",    "0",
                                         "1", "127", "200", "-2", "40000"};
    /* Each @ is another expression. */
    static const char *const forms[] = {
        "(@ + @)",   "(@ - @)",   "(@ * @)", "(@ & @)",        "(@ | @)",     "(@ ^ @)",
        "(- @)",     "(~@)",      "(@ < @)", "(@ >= @)",       "(@ == @)",    "(@ && @)",
        "min(@, @)", "max(@, @)", "u8(@)",   "i8(@)",          "(@ ? @ : @)", "i16(@)",
        "u16(@)",    "u32(@)",    "i64(@)",  "(@ > @ ? @ : @)"};
    if (depth == 0 || choose(seed, 5) == 0)
        return stpcpy(text, leaves[choose(seed, COUNT_OF(leaves))]);
    for (const char *form = forms[choose(seed, COUNT_OF(forms))]; *form; form++)
        if (*form == '@')
            text = write_expression(text, depth - 1, seed);
        else
            *text++ = *form;
    *text = '\0';
    return text;
}

/* The wide zip converts through f64, which leaves no narrow value to start from. */
static void random_narrow_expressions_match_wide_ones(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < (on_gpu() ? 4 : 500); trial++) {
        const tutti_type type = (tutti_type)choose(&seed, 4), out = (tutti_type)choose(&seed, 5);
        const tutti_view x = numbers(type, 1, 0, 65536),
                         y = numbers(type, 2, -3, trial % 2 ? 3 : 65536);
        const uint16_t parameter = (uint16_t)choose(&seed, 65536);
        char expression[2048], text[sizeof expression + 128];
        tutti_view z[2], total[2];
        (void)write_expression(expression, 3, &seed);
        describe("%s of %s", expression, tutti_type_name(type));
        for (int wide = 0; wide < 2; wide++) {
            z[wide] = allocate(TUTTI_MEMORY, out, N);
            total[wide] = allocate(TUTTI_MEMORY, TUTTI_I64, 1);
            (void)snprintf(text, sizeof text, "%s; e = %s; z = e + 0 * (a + b); total = %s(e)",
                           wide ? "a = i32(f64(x)); b = i32(f64(y))" : "a = x; b = y", expression,
                           (const char *[]){"sum", "min", "argmax"}[trial % 3]);
            OK(tutti_zip(rec, text, V(x), V(y), tutti_arg_view("z", z[wide]),
                         tutti_arg_view("total", total[wide]),
                         tutti_arg_param("p", type, &parameter)));
        }
        assert_memory_equal(fetch(z[0]), fetch(z[1]), N * tutti_type_size(out));
        assert_memory_equal(fetch(total[0]), fetch(total[1]), sizeof(int64_t));
        release_all();
    }
}

static void narrow_integers_are_reduced_whole(void **state)
{
    (void)state;
    enum { RESULTS = 6 };
    for (tutti_type type = TUTTI_I8; type <= TUTTI_U16; type++) {
        const tutti_view a = numbers(type, 1, 0, 65536), b = numbers(type, 2, 0, 65536),
                         results = allocate(TUTTI_MEMORY, TUTTI_I64, RESULTS);
#define RESULT(k) tutti_arg_view("r" #k, tutti_view_slice(results, 0, k, 1))
        OK(tutti_zip(rec,
                     "r0 = sum(a); r1 = sum(a * b); r2 = min(a); r3 = argmax(a); r4 = max(a + b);"
                     "r5 = argmin(max(a, b))",
                     V(a), V(b), RESULT(0), RESULT(1), RESULT(2), RESULT(3), RESULT(4), RESULT(5)));
        const void *first = fetch(a), *second = fetch(b);
        int64_t wanted[RESULTS] = {0, 0, INT64_MAX, 0, INT64_MIN, 0}, most = INT64_MIN,
                least = INT64_MAX;
        for (int64_t i = 0; i < N; i++) {
            const int64_t x = (int64_t)at(type, first, (size_t)i).bits,
                          y = (int64_t)at(type, second, (size_t)i).bits, larger = x > y ? x : y;
            wanted[0] += x;
            wanted[1] += (int32_t)(x * y);
            wanted[2] = x < wanted[2] ? x : wanted[2];
            wanted[3] = x > most ? i : wanted[3];
            wanted[4] = x + y > wanted[4] ? x + y : wanted[4];
            wanted[5] = larger < least ? i : wanted[5];
            most = x > most ? x : most;
            least = larger < least ? larger : least;
        }
        assert_memory_equal(fetch(results), wanted, sizeof wanted);
    }
}

/* clang-format off */
#define PAIRS(X)                                                                                   \
    X(0, a * b + c) X(1, c - a * c) X(2, (a - b) - c) X(3, c * (a + b)) X(4, a * a - b * b)        \
    X(5, c * c + b * c) X(6, a < b ? c : a) X(7, c >= a ? b : 2) X(8, b + (b - c)) X(9, (c + c) * a * 3)
/* clang-format on */

static void each_of_two_operations_rounds(void **state)
{
    (void)state;
    const tutti_view as = numbers(TUTTI_F32, 1, -1, 1), bs = numbers(TUTTI_F32, 2, -1, 1),
                     cs = numbers(TUTTI_F32, 3, -1, 1),
                     results = allocate(TUTTI_MEMORY, TUTTI_F32, COLUMNS(PAIRS) * N);
    OK(tutti_zip(rec, PAIRS(TEXT), PAIRS(ARGUMENT) tutti_arg_view("a", as), tutti_arg_view("b", bs),
                 tutti_arg_view("c", cs)));
    const float *y = fetch(results), *first = fetch(as), *second = fetch(bs), *third = fetch(cs);
    for (size_t i = 0; i < N; i++) {
        /* Volatile, so that this compiler contracts nothing either. */
        const volatile float a = first[i], b = second[i], c = third[i], ab = a * b, ac = a * c,
                             aa = a * a, bb = b * b, cc = c * c, bc = b * c;
        const float wanted[] = {ab + c,      c - ac,         (a - b) - c,   c * (a + b),
                                aa - bb,     cc + bc,        a < b ? c : a, c >= a ? b : 2,
                                b + (b - c), (c + c) * a * 3};
        for (size_t column = 0; column < COUNT_OF(wanted); column++)
            CLOSE(y[column * N + i], wanted[column], 0);
    }
}

static void complex_products_do_not_depend_on_the_layout(void **state)
{
    (void)state;
    static const char text[] = "z = a * b; w = r * a; a = a * r; b = b * b";
    for (tutti_type type = TUTTI_C64; type <= TUTTI_C128; type++) {
        const tutti_view r = numbers(type == TUTTI_C64 ? TUTTI_F32 : TUTTI_F64, 9, -1, 1);
        tutti_view v[2][4];
        for (int reversed = 0; reversed < 2; reversed++) {
            tutti_view *own = v[reversed], in[4];
            for (int k = 0; k < 4; k++) {
                own[k] = numbers(type, (uint64_t)k, -1, 1);
                in[k] = reversed ? tutti_view_reverse(own[k], 0) : own[k];
            }
            OK(tutti_zip(rec, text, tutti_arg_view("a", in[0]), tutti_arg_view("b", in[1]),
                         tutti_arg_view("z", in[2]), tutti_arg_view("w", in[3]),
                         tutti_arg_view("r", reversed ? tutti_view_reverse(r, 0) : r)));
        }
        for (int k = 0; k < 4; k++)
            assert_memory_equal(fetch(v[0][k]), fetch(v[1][k]), N * tutti_type_size(type));
    }
}

static void what_c_leaves_undefined(void **state)
{
    (void)state;
    /* clang-format off */
#define EDGES(X)                                                                                   \
    X(0, seven / zero) X(1, seven % zero) X(2, least / (zero - 1)) X(3, seven << 32) X(4, least >> 99)  \
    X(5, seven << -1) X(6, i32(huge)) X(7, u8(-huge)) X(8, i64(huge * 0 / 0)) X(9, i8(seven * 30))  \
    X(10, u32(least) >> 31) X(11, seven + 5000000000) X(12, i8(huge)) X(13, 1 << 40) X(14, seven << (1 << 32)) \
    X(15, seven + 5000000000 * 2) X(16, seven * (5000000000 + 1))                                  \
    X(17, seven + (seven > 0 ? 5000000000 : 0)) X(18, seven < (1 << 40)) \
    X(19, seven + real(1 << 40)) X(20, seven + norm(100000))
    /* clang-format on */
    const int64_t wanted[] = {0,           7,
                              INT32_MIN,   0,
                              -1,          0,
                              INT32_MAX,   0,
                              0,           -46,
                              1,           5000000007,
                              127,         (int64_t)1 << 40,
                              0,           10000000007,
                              35000000007, 5000000007,
                              1,           ((int64_t)1 << 40) + 7,
                              10000000007};
    const int32_t seven = 7, zero = 0, least = INT32_MIN;
    const double huge = 1e30;
    const tutti_view results = allocate(TUTTI_MEMORY, TUTTI_I64, COLUMNS(EDGES) * N);
    OK(tutti_zip(rec, EDGES(TEXT), EDGES(ARGUMENT) TUTTI_PARAM(seven), TUTTI_PARAM(zero),
                 TUTTI_PARAM(least), TUTTI_PARAM(huge)));
    const int64_t *y = fetch(results);
    for (size_t column = 0; column < COUNT_OF(wanted); column++) {
        describe("column %zu", column);
        CLOSE((double)y[column * N + N - 1], (double)wanted[column], 0);
    }
}

/* The results go to f64, where any extra precision, or a fused multiply-add, would show. */
static void literals_keep_f32_arithmetic_in_f32(void **state)
{
    (void)state;
    const tutti_view x = numbers(TUTTI_F32, 1, 1, 2), y = allocate(TUTTI_MEMORY, TUTTI_F64, N),
                     z = allocate(TUTTI_MEMORY, TUTTI_F64, N);
    const double tenth = 0.1;
    OK(tutti_zip(rec, "y = x * 0.1 + sqrt(2) * (index % 2); z = x * tenth", V(x), V(y), V(z),
                 TUTTI_PARAM(tenth)));
    const float *in = fetch(x);
    const double *single = fetch(y), *twice = fetch(z);
    for (int i = 0; i < N; i++) {
        const volatile float product = in[i] * 0.1F;
        CLOSE(single[i], product + (float)(sqrt(2) * (i % 2)), 0);
        CLOSE(twice[i], in[i] * 0.1, 0);
    }
}

static void small_floats_round_to_nearest_even(void **state)
{
    (void)state;
    const tutti_view x = numbers(TUTTI_F32, 1, -20, 20),
                     wide = allocate(TUTTI_MEMORY, TUTTI_F32, N);
    for (tutti_type type = TUTTI_F8E4M3; type <= TUTTI_BF16; type++) {
        const tutti_view y = allocate(TUTTI_MEMORY, type, N);
        OK(tutti_zip(rec, "y = x; wide = y", V(x), V(y), V(wide)));
        const float *in = fetch(x), *again = fetch(wide);
        const void *out = fetch(y);
        for (size_t i = 0; i < N; i++) {
            const double quantum =
                2 * unit_roundoff(type) * exp2(fmax(logbf(in[i]), type == TUTTI_F8E4M3 ? -6 : -14));
            CLOSE(at(type, out, i).re, rint(in[i] / quantum) * quantum, 0);
            CLOSE(again[i], at(type, out, i).re, 0);
        }
    }
}

static void statements_run_in_order_for_each_element(void **state)
{
    (void)state;
    const tutti_view a = numbers(TUTTI_I32, 1, 0, 100), b = numbers(TUTTI_I32, 2, 0, 100),
                     c = numbers(TUTTI_I32, 3, 0, 100);
    int32_t *p = fetch(a), *q = fetch(b), *r = fetch(c);
    OK(tutti_zip(rec,
                 "t = a; a = b; b = t; // swap\n"
                 "if (a > 50) { c = a; t = 0; } else if (b > 50) c *= 2;\n"
                 "a += c + t + again;",
                 V(a), V(b), V(c), tutti_arg_view("again", b)));
    for (int i = 0; i < N; i++) {
        const int32_t old = p[i];
        r[i] = q[i] > 50 ? q[i] : old > 50 ? 2 * r[i] : r[i];
        p[i] = q[i] + r[i] + (q[i] > 50 ? 0 : old) + old;
        q[i] = old;
    }
    assert_memory_equal(fetch(a), p, N * sizeof *p);
    assert_memory_equal(fetch(b), q, N * sizeof *q);
    assert_memory_equal(fetch(c), r, N * sizeof *r);
}

static void views_of_four_axes_and_their_coordinates(void **state)
{
    (void)state;
    const tutti_view room = allocate(TUTTI_MEMORY, TUTTI_I64, (int64_t)3 * 5 * 4 * 150),
                     row = numbers(TUTTI_I16, 1, 0, 1000);
    const int16_t *along = fetch(row);
    for (int64_t width = 2; width <= 150; width += 74) {
        tutti_view y = tutti_view_transpose(
            tutti_view_slice(SHAPED(room, 3, 5, 4, 150), 3, 150 - width, width), 0, 2);
        y = tutti_view_place(tutti_view_reverse(y, 1), 0, (tutti_range){2, 4, 9});
        const tutti_view x = tutti_view_broadcast(
            tutti_view_broadcast(tutti_view_broadcast(tutti_view_slice(row, 0, 1, width), 0, 3), 0,
                                 5),
            0, 4);
        OK(tutti_zip(rec, "y = x + 1000 * (k0 + 10 * (i1 + 10 * (n2 + 10 * index)))", V(y), V(x)));
        const int64_t *got = fetch(y);
        for (int64_t i = 0; i < 60 * width; i++) {
            const int64_t i3 = i % width, i2 = i / width % 3, i1 = i / width / 3 % 5,
                          i0 = 2 + i / width / 15;
            const int64_t index = ((i0 * 5 + i1) * 3 + i2) * 150 + 150 - width + i3;
            assert_int_equal(got[i], along[1 + i3] + 1000 * ((i0 < 5 ? i0 : i0 - 9) +
                                                             10 * (i1 + 10 * (3 + 10 * index))));
        }
    }
}

static void reductions(void **state)
{
    (void)state;
    static const int64_t counts[] = {0, 1, 1000, 3000001};
    const tutti_view reals = allocate(TUTTI_MEMORY, TUTTI_F64, 4),
                     whole = allocate(TUTTI_MEMORY, TUTTI_I64, 4);
    const tutti_view best = allocate(TUTTI_MEMORY, TUTTI_F32_LOC, 1),
                     turn = allocate(TUTTI_MEMORY, TUTTI_C128, 2);
#define PART(name, view, i) tutti_arg_view(name, tutti_view_slice(view, 0, i, 1))
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        const int64_t n = counts[c];
        const tutti_view x = allocate(TUTTI_MEMORY, TUTTI_F32, n);
        describe("%lld elements", (long long)n);
        OK(tutti_zip(rec, "x = (index * 7 + 3) % 101 - 50", V(x)));
        OK(tutti_zip(
            rec,
            "s = sum(x); p = prod(index < 9 ? x : 1); low = min(x == -50 ? nan : x); high = max(x);"
            "if (x > 0) { count = sum(1); first = argmin(x); } most = max(i32(x)); where = "
            "argmax(x); best = argmin(x);"
            "z = sum(complex(x, 1)); w = prod(I)",
            V(x), PART("s", reals, 0), PART("p", reals, 1), PART("low", reals, 2),
            PART("high", reals, 3), PART("count", whole, 0), PART("first", whole, 1),
            PART("most", whole, 2), PART("where", whole, 3), V(best), PART("z", turn, 0),
            PART("w", turn, 1)));
        double wanted[4] = {0, 1, NAN, NAN};
        int64_t integers[4] = {0, -1, INT32_MIN, -1}, least_positive = 99;
        tutti_f32_loc lowest = {NAN, INT32_MAX};
        for (int64_t i = 0; i < n; i++) {
            const int64_t v = (i * 7 + 3) % 101 - 50;
            wanted[0] += (double)v;
            wanted[1] *= i < 9 ? (double)v : 1;
            wanted[2] = fmin(wanted[2], v == -50 ? NAN : (double)v);
            wanted[3] = fmax(wanted[3], (double)v);
            integers[0] += v > 0;
            integers[1] = v > 0 && v < least_positive ? i : integers[1];
            least_positive = v > 0 && v < least_positive ? v : least_positive;
            integers[3] = v > integers[2] ? i : integers[3];
            integers[2] = v > integers[2] ? v : integers[2];
            lowest = (float)v >= lowest.value ? lowest : (tutti_f32_loc){(float)v, (int32_t)i};
        }
        const double *got = fetch(reals), *parts = fetch(turn);
        const tutti_f32_loc *located = fetch(best);
        for (int k = 0; k < 4; k++)
            CLOSE(got[k], wanted[k], 0);
        assert_memory_equal(fetch(whole), integers, sizeof integers);
        CLOSE(located->value, lowest.value, 0);
        assert_int_equal(located->index, lowest.index);
        CLOSE(cabs(parts[0] + I * parts[1] - wanted[0] - I * (double)n), 0, 0);
        CLOSE(cabs(parts[2] + I * parts[3] - (n % 4 ? I : 1)), 0, 0);
    }
}

static void a_sum_of_f32_does_not_overflow_on_the_way(void **state)
{
    (void)state;
    const tutti_view x = array_of(TUTTI_F32, 4, (float[]){0x1p127F, 0x1p127F, -0x1p127F, 0}),
                     total = allocate(TUTTI_MEMORY, TUTTI_F64, 1);
    OK(tutti_zip(rec, "total = sum(x)", V(total), V(x)));
    CLOSE(*(double *)fetch(total), 0x1p127, 0);
}

static void look_ups_are_checked(void **state)
{
    (void)state;
    const tutti_view table = array_of(TUTTI_F32, 3, (float[]){10, 20, 30}),
                     y = allocate(TUTTI_MEMORY, TUTTI_F32, N);
    OK(tutti_zip(rec, "y = index < 3 ? table[index] : index < 6 && table[index - 3] > 15", V(y),
                 V(table)));
    assert_memory_equal(fetch(y), ((float[]){10, 20, 30, 0, 1, 1, 0}), 7 * sizeof(float));
    OK(tutti_zip(rec, "y = table[index == 700 ? -4 : 0]", V(y), V(table)));
    REFUSED(tutti_wait(rec), TUTTI_ERR_ARGUMENT, "index -4 is outside a table of 3");
    OK(tutti_wait(rec));
}

static void a_selected_field_keeps_its_coordinates(void **state)
{
    (void)state;
    const int32_t zeros[12] = {0}, wanted[12] = {0, 0, 0, 0, 0, 0, 50, 7, 52, 60, 7, 62};
    const tutti_view fields = tutti_view_place(SHAPED(array_of(TUTTI_I32, 12, zeros), 2, 2, 3), 1,
                                               (tutti_range){5, 2, 9});
    const tutti_view field = tutti_view_select(fields, 0, 1),
                     column = tutti_view_select(field, 1, 1);
    OK(tutti_zip(rec, "field = 10 * i0 + i1", V(field)));
    OK(tutti_zip(rec, "column = n0 - 2", V(column)));
    assert_memory_equal(fetch(fields), wanted, sizeof wanted);
    assert_int_equal(*(int32_t *)fetch(tutti_view_select(tutti_view_select(field, 1, 2), 0, 1)),
                     62);
}

static void mistakes_are_pointed_at(void **state)
{
    (void)state;
    static const char *const mistakes[][2] = {
        {"y = x + q", "`q` is not an argument or a local; the arguments are y, x, fewer, shifted, "
                      "one, at line 1, column 9:\n    y = x + q\n            ^"},
        {"y = x;\n\ty = (x + 1", "expected `)`, at line 2, column 12"},
        {"y = x $ 1", "expected `;`, at line 1, column 7"},
        {"y = 1.5f", "no suffix"},
        {"y = \"\n#error", "column 5"},
        {"yy = x", "`yy` is not an argument, and nothing reads it"},
        {"y = x & 1", "only integers"},
        {"y = sum(x)", "must have one element"},
        {"one = x", "assign it a reduction"},
        {"one = 2 * sum(x)", "a reduction must be all that is assigned"},
        {"one = sum(x); y = one", "ready only for the next zip"},
        {"y = I * x", "cannot become f32"},
        {"y = sin(x, x)", "`sin` takes 1 argument"},
        {"y = system(x)", "there is no function `system`"},
        {"y = x[0.5]", "must be an integer"},
        {"y = y[0]", "cannot use its memory as a table"},
        {"y = fewer", "`fewer` has 5 elements, and the zip runs over 8"},
        {"y = shifted", "overlap in part"},
        {"y *= k0^2", "`^` is exclusive or; write k0 * k0 or pow(k0, 2), at line 1, column 8"},
        {"y = 2 ^ k0", "exclusive or"},
        {"y = x ** 2", "pow(x, 2)"},
        {"y = float(i0)", "convert with f32()"},
        {"one = sum(I * x)", "use real() or norm()"},
        {"y = i1", "no axis 1"},
        {"", "expected a statement"},
    };
    const tutti_view room = allocate(TUTTI_MEMORY, TUTTI_F32, 9),
                     x = allocate(TUTTI_MEMORY, TUTTI_F32, 8);
    const tutti_view y = tutti_view_slice(room, 0, 0, 8), shifted = tutti_view_slice(room, 0, 1, 8);
    const tutti_view fewer = tutti_view_slice(x, 0, 0, 5),
                     one = allocate(TUTTI_MEMORY, TUTTI_F32, 1);
    for (size_t m = 0; m < COUNT_OF(mistakes); m++)
        REFUSED(tutti_zip(rec, mistakes[m][0], V(y), V(x), V(fewer), V(shifted), V(one)),
                TUTTI_ERR_ARGUMENT, mistakes[m][1]);

    OK(tutti_zip(rec, "k0 = i0 ^ 1; y = k0 ^ index", V(y)));
    CLOSE(((float *)fetch(y))[5], 1, 0);

    enum { LONG = 70000 };
    char *text = memset(host_array(LONG + 1, 1), '(', LONG);
    text[0] = 'y';
    text[1] = '=';
    REFUSED(tutti_zip(rec, text, V(y)), TUTTI_ERR_ARGUMENT, "longer than 65536 bytes");
    text[60000] = '\0';
    REFUSED(tutti_zip(rec, text, V(y)), TUTTI_ERR_ARGUMENT, "nests more than 100 deep");
    for (int at_sign = 2; at_sign < 60000; at_sign++)
        text[at_sign] = at_sign % 2 ? '+' : 'y';
    REFUSED(tutti_zip(rec, text, V(y)), TUTTI_ERR_ARGUMENT, "more than 8192 operations");
    REFUSED(tutti_zip(rec, "y = 1", V(y), V(y)), TUTTI_ERR_ARGUMENT,
            "two arguments are called `y`");
}

SUITE(zip, TEST(real_functions), TEST(integer_operators), TEST(complex_numbers),
      TEST(narrow_integers_are_promoted), TEST(random_narrow_expressions_match_wide_ones),
      TEST(narrow_integers_are_reduced_whole), TEST(each_of_two_operations_rounds),
      TEST(complex_products_do_not_depend_on_the_layout), TEST(what_c_leaves_undefined),
      TEST(literals_keep_f32_arithmetic_in_f32), TEST(small_floats_round_to_nearest_even),
      TEST(statements_run_in_order_for_each_element),
      TEST(views_of_four_axes_and_their_coordinates), TEST(reductions),
      TEST(a_sum_of_f32_does_not_overflow_on_the_way), TEST(look_ups_are_checked),
      TEST(a_selected_field_keeps_its_coordinates), TEST(mistakes_are_pointed_at));
