/* The conformance suite runs only this processor's widest lanes, and only where they are quickest.
 * Here each width that it has takes every length and layout, against the defining sum. */
#include "backend/cpu/lanes.h"
#include "backend/cpu/loops.h"

#include <complex.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { LINES = 19, LONGEST = 260, ROOM = 2 * 2 * LINES * (LONGEST + 16) };
enum { ALONG, ACROSS, APART, IN_BLOCKS, LAYOUTS };
static const double UNTOUCHED = 777;

typedef struct {
    _Alignas(TT_CACHE_LINE) double room[ROOM];
    int64_t block[2];
    tt_lanes_side side;
    tutti_type type;
} array;

static void lay_out(array *a, tutti_type type, int64_t elements, int layout)
{
    const int64_t size = tt_size_of(type),
                  steps[LAYOUTS][2] = {
                      {elements, 1}, {1, LINES}, {2 * elements, 2}, {elements + 3, 1}};
    a->type = type;
    a->block[1] = 3 * size;
    a->side = (tt_lanes_side){(char *)a->room,
                              steps[layout][0] * size,
                              steps[layout][1] * size,
                              layout == IN_BLOCKS ? tt_divide_up(elements, 2) : elements,
                              a->block,
                              true};
    for (int k = 0; k < ROOM; k++)
        a->room[k] = UNTOUCHED;
}

static void *element_of(const array *a, int64_t line, int64_t j)
{
    return a->side.corner + a->block[j / a->side.length] + line * a->side.line_step +
           j * a->side.step;
}

static void put(const array *a, int64_t line, int64_t j, double complex value)
{
    const float complex narrow = (float complex)value;
    memcpy(element_of(a, line, j),
           tt_types[a->type].value == TUTTI_F32 ? (const void *)&narrow : &value,
           (size_t)tt_size_of(a->type));
}

/* Puts back what was there at first. */
static double complex take(const array *a, int64_t line, int64_t j)
{
    const double untouched[] = {UNTOUCHED, UNTOUCHED, UNTOUCHED};
    const size_t size = (size_t)tt_size_of(a->type);
    char *element = element_of(a, line, j);
    double complex wide = 0;
    float complex narrow = 0;
    memcpy(tt_types[a->type].value == TUTTI_F32 ? (void *)&narrow : &wide, element, size);
    memcpy(element, (const char *)untouched + (uintptr_t)element % sizeof(double), size);
    return wide + narrow;
}

/* Line i is i + 1 times one signal, so one sum serves all. */
static void try_transform(const tt_fft_loops *loops, tt_transform t, int64_t length, int turn)
{
    static array arrays[2];
    const bool single = tt_types[t.in].value == TUTTI_F32,
               forward = t.direction == TUTTI_FFT_FORWARD;
    double complex signal[LONGEST], spectrum[LONGEST] = {0}, roots[LONGEST];
    for (int64_t j = 0; j < length; j++) {
        signal[j] =
            (double)(j * j % 7) - 3 + (t.in == t.out ? (double complex)I * (double)(j % 5) : 0);
        roots[j] = cexp(-2 * M_PI * (double complex)I * (double)j / (double)length);
    }
    for (int64_t k = 0; k < length; k++)
        for (int64_t j = 0; j < length; j++)
            spectrum[k] += signal[j] * roots[j * k % length];
    tt_lanes_plan *plan = NULL;
    assert_int_equal(tt_lanes_plan_make(&t, length, loops->vector_bytes, &plan), TUTTI_OK);
    lay_out(&arrays[TT_IN], t.in, plan->elements[TT_IN], turn % LAYOUTS);
    lay_out(&arrays[TT_OUT], t.out, plan->elements[TT_OUT], turn / LAYOUTS % LAYOUTS);
    for (int64_t i = 0; i < LINES; i++)
        for (int64_t j = 0; j < plan->elements[TT_IN]; j++)
            put(&arrays[TT_IN], i, j, (double)(i + 1) * (forward ? signal : spectrum)[j]);
    (single ? loops->f32
            : loops->f64)(plan, (tt_lanes_side[]){arrays[TT_IN].side, arrays[TT_OUT].side}, LINES,
                          forward ? 1 : 1 / (double)length, &(tt_lanes_ahead){0});
    for (int64_t i = 0; i < LINES; i++)
        for (int64_t j = 0; j < plan->elements[TT_OUT]; j++) {
            const double error = cabs(take(&arrays[TT_OUT], i, j) / (double)(i + 1) -
                                      (forward ? spectrum : signal)[j]);
            if (!(error <= (single ? 3e-6 : 2e-14) * (forward ? (double)length : 4)))
                fail_msg("%s to %s of %d points in %d bytes is off by %g", tt_types[t.in].name,
                         tt_types[t.out].name, (int)length, loops->vector_bytes, error);
        }
    for (int k = 0; k < ROOM; k++)
        if (arrays[TT_OUT].room[k] != UNTOUCHED)
            fail_msg("a transform of %d points has written outside its lines", (int)length);
    free(plan);
}

static void try_lengths(const tt_fft_loops *loops)
{
    static const tt_transform kinds[] = {
        {TUTTI_C64, TUTTI_C64, TUTTI_FFT_FORWARD},   {TUTTI_C64, TUTTI_C64, TUTTI_FFT_INVERSE},
        {TUTTI_F32, TUTTI_C64, TUTTI_FFT_FORWARD},   {TUTTI_C64, TUTTI_F32, TUTTI_FFT_INVERSE},
        {TUTTI_C128, TUTTI_C128, TUTTI_FFT_FORWARD}, {TUTTI_C128, TUTTI_C128, TUTTI_FFT_INVERSE},
        {TUTTI_F64, TUTTI_C128, TUTTI_FFT_FORWARD},  {TUTTI_C128, TUTTI_F64, TUTTI_FFT_INVERSE}};
    for (int64_t length = 1; length <= LONGEST; length++)
        for (size_t k = 0; k < TT_COUNT_OF(kinds); k++)
            if (tt_lanes_last_radix(&kinds[k], length))
                try_transform(loops, kinds[k], length, (int)(tt_hash(k, (uint64_t)length) >> 40));
}

static void every_width_gives_the_defining_sum(void **unused)
{
    (void)unused;
    extern const tt_fft_loops tt_fft_loops_base, tt_fft_loops_avx2;
    try_lengths(&tt_fft_loops_base);
    try_lengths(tt_loops_pick().fft);
#ifdef TT_HAVE_AVX
    if (tt_loops_pick().fft->vector_bytes > tt_fft_loops_avx2.vector_bytes)
        try_lengths(&tt_fft_loops_avx2);
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_width_gives_the_defining_sum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
