/* Random programs of FFTs and zips over a few arrays, against the same calls made one by one. */
#include "spectra.h"

#include <string.h>

/* The arrays before REAL are complex. ALIAS lies in the rows of HOST. */
enum { HOST = 2, COMPLEX_TEMP, REAL, ALIAS, REAL_TEMP, ARRAYS, CALLS = 12 };

typedef struct {
    padded_array array[ARRAYS], total;
    bool defined[ARRAYS];
    uint64_t seed;
} scene;

static bool is_temp(int a)
{
    return a == COMPLEX_TEMP || a == REAL_TEMP;
}

static void load_arrays(scene *s)
{
    for (int a = 0; a < ARRAYS; a++) {
        const int64_t count = tutti_view_count(s->array[a].view);
        precise *values = host_array(count, sizeof *values);
        for (int64_t i = 0; i < count; i++)
            values[i] = scramble((uint64_t)i, (uint64_t)a, 0) % 199 - 99.0L + (precise)I * (i % 7);
        s->defined[a] = !is_temp(a) && a != ALIAS;
        if (s->defined[a])
            put_values(&s->array[a], values);
    }
    put_values(&s->total, &(precise){1});
}

static scene make_scene(uint64_t seed)
{
    static const int64_t lengths[] = {1, 2, 3, 4, 6, 7, 16, 18};
    scene s = {.seed = seed << 16};
    int64_t points[3], halved[3];
    for (int a = 0; a < 3; a++)
        points[a] = halved[a] = lengths[choose(&s.seed, COUNT_OF(lengths))];
    halved[2] = points[2] / 2 + 1;
    for (int a = 0; a < ARRAYS; a++)
        s.array[a] = make_array(a < REAL ? TUTTI_C128 : TUTTI_F64, 3, a < REAL ? halved : points,
                                (layout)choose(&s.seed, a == HOST ? SPREAD : LAYOUTS));
    s.array[ALIAS] = s.array[HOST];
    s.array[ALIAS].view = tutti_view_reals(s.array[HOST].view, points[2]);
    s.total = make_array(TUTTI_F64, 1, &(int64_t){1}, DENSE);
    load_arrays(&s);
    return s;
}

static int any_array(scene *s, bool real)
{
    return real ? REAL + (int)choose(&s->seed, ARRAYS - REAL) : (int)choose(&s->seed, REAL);
}

/* Arrays 0 and REAL are always defined. */
static int defined_array(scene *s, bool real)
{
    int a = any_array(s, real);
    while (!s->defined[a])
        a = any_array(s, real);
    return a;
}

static void note_store(scene *s, int a)
{
    s->defined[a] = true;
    if (a == HOST || a == ALIAS)
        s->defined[HOST + ALIAS - a] = false;
}

static void issue_transform(scene *s)
{
    const fft_kind kind = (fft_kind)choose(&s->seed, FFT_KINDS);
    const int from = defined_array(s, kind == R2C), to = any_array(s, kind == C2R);
    const tutti_view in = s->array[from].view;
    unsigned axes = choose(&s->seed, 2) ? TUTTI_AXIS(2) : 1 + (unsigned)choose(&s->seed, 7);
    tutti_fft_options options = {.flags = choose(&s->seed, 2) ? TUTTI_FFT_NORMALIZE : 0};
    const bool inverse = kind == C2C ? choose(&s->seed, 2) : kind == C2R;
    axes |= kind == C2C ? 0 : TUTTI_AXIS(2);
    /* These planes would have to be symmetric. FFTW ignores what is not, but cuFFT does not. */
    if (kind == C2R && on_gpu())
        OK(tutti_zip(rec, "if (i2 == 0 || i2 == n2 - 1) in = 0", V(in)));
    if (from != 0 && from != REAL && choose(&s->seed, 3) == 0) {
        options.flags |= TUTTI_FFT_OVERWRITE_INPUT;
        s->defined[from] = false;
    }
    OK(tutti_fft_with(rec, in, s->array[to].view, axes,
                      inverse ? TUTTI_FFT_INVERSE : TUTTI_FFT_FORWARD, &options));
    note_store(s, to);
}

static void issue_zip(scene *s)
{
    static const char *const texts[] = {
        "c = a + 0.3 * b + i1",          "c = a",
        "c = a * (1 + 1 / (1 + total))", "c = 1 + i0 + 2 * i2",
        "total = sum(abs(a))",           "if ((i0 + i2) % 2) a = 0.7 * b"};
    enum { STORES = 4 };
    const bool real = choose(&s->seed, 3) == 0;
    const int64_t text = choose(&s->seed, COUNT_OF(texts));
    const int first = defined_array(s, real), second = defined_array(s, real),
              target = text < STORES ? any_array(s, real) : first;
    const tutti_view a = s->array[first].view, c = s->array[target].view, total = s->total.view;
    tutti_view b = s->array[second].view;
    if (second != target && choose(&s->seed, 2))
        b = tutti_view_reverse(b, (int)choose(&s->seed, 3));
    OK(tutti_zip(rec, texts[text], V(a), V(b), V(c), V(total)));
    note_store(s, target);
}

static void issue_calls(scene *s)
{
    for (int call = 0; call < CALLS; call++)
        (choose(&s->seed, 2) ? issue_transform : issue_zip)(s);
}

static tutti_program *record_calls(scene *s)
{
    OK(tutti_record_begin(rec));
    for (int a = 0; a < ARRAYS; a++) {
        const tutti_view like = s->array[a].view;
        if (is_temp(a))
            s->array[a].view =
                SHAPED(tutti_temp(rec, like.type, tutti_view_count(like)), like.axis[0].extent,
                       like.axis[1].extent, like.axis[2].extent);
    }
    issue_calls(s);
    return finish();
}

static void expect_same(const padded_array *got, const padded_array *wanted,
                        const tutti_program *program)
{
    const int64_t count = tutti_view_count(got->view);
    const precise *x = get_values(got), *y = get_values(wanted);
    long double largest = 1;
    for (int64_t i = 0; i < count; i++)
        largest = cabsl(y[i]) > largest ? cabsl(y[i]) : largest;
    for (int64_t i = 0; i < count; i++)
        if (!(cabsl(x[i] - y[i]) <= 1e-8 * largest))
            FAIL("element %lld is off by %Lg after\n%s", (long long)i, cabsl(x[i] - y[i]),
                 text_of(program));
}

static void rebind_all(tutti_program *program, const scene *from, const scene *to)
{
    tutti_view views[2][ARRAYS] = {{from->total.bytes}, {to->total.bytes}};
    size_t count = 1;
    for (int a = 0; a < ALIAS; a++) {
        views[0][count] = from->array[a].bytes;
        views[1][count++] = to->array[a].bytes;
    }
    OK(tutti_program_rebind(program, views[0], views[1], count));
}

static void programs_give_what_their_calls_give(void **state)
{
    (void)state;
    /* On the GPU, each takes a dozen compilations. */
    for (uint64_t seed = 0; seed < (on_gpu() ? 6 : 600); seed++) {
        describe("seed %d", (int)seed);
        scene plain = make_scene(seed), fused = make_scene(seed);
        issue_calls(&plain);
        tutti_program *program = record_calls(&fused);
        if (seed % 3 == 1) {
            const scene other = make_scene(seed);
            rebind_all(program, &fused, &other);
            fused = other;
        }
        const mode how = seed % 3 == 2 ? RECORDED : ALONE;
        begin(how);
        OK(tutti_replay(program));
        end(how);
        for (int a = 0; a < ARRAYS; a++)
            if (plain.defined[a] && !is_temp(a))
                expect_same(&fused.array[a], &plain.array[a], program);
        expect_same(&fused.total, &plain.total, program);
        OK(tutti_program_destroy(program));
        release_all();
    }
}

static void a_transform_that_nothing_reads_is_dropped(void **state)
{
    (void)state;
    transform t = {.axes = 2, .extents = {8, 16}, .along = TUTTI_AXIS(1)};
    set_up_transform(&t);
    OK(tutti_record_begin(rec));
    OK(tutti_fft_with(rec, t.in.view, SHAPED(tutti_temp(rec, TUTTI_C64, 128), 8, 16), t.along,
                      t.direction, &(tutti_fft_options){.flags = TUTTI_FFT_NORMALIZE}));
    tutti_program *program = finish();
    assert_int_equal(info_of(program).steps, 0);
    assert_int_equal(info_of(program).temp_bytes, 0);
    assert_non_null(strstr(text_of(program), "dropped, as nothing reads its result: fft"));
    OK(tutti_program_destroy(program));
}

/* A temporary of `spare` numbers makes the groups' memory move when it grows. */
static void shift_rows(tutti_view x, tutti_view y, double by, int64_t spare)
{
    begin(GROUPED);
    const tutti_view s = SHAPED(tutti_temp(rec, TUTTI_C128, 32 + spare), 1, 32 + spare),
                     z = SHAPED(tutti_view_slice(tutti_view_select(s, 0, 0), 0, 0, 32), 4, 8);
    OK(tutti_fft(rec, x, z, TUTTI_AXIS(0) | TUTTI_AXIS(1), TUTTI_FFT_FORWARD));
    OK(tutti_zip(rec, "z += i0 + i1 == 0 ? 32 * by : 0", V(z), TUTTI_PARAM(by)));
    OK(tutti_fft_with(rec, z, y, TUTTI_AXIS(0) | TUTTI_AXIS(1), TUTTI_FFT_INVERSE,
                      &(tutti_fft_options){.flags = TUTTI_FFT_NORMALIZE}));
    end(GROUPED);
}

/* The groups come in a random order, and are more than the library remembers. */
static void a_group_that_comes_again_has_its_own_arguments(void **state)
{
    (void)state;
    enum { GRIDS = 4 };
    const tutti_view all = SHAPED(allocate(TUTTI_MEMORY, TUTTI_C128, GRIDS * 32L), GRIDS, 4, 8);
    double offset[GRIDS] = {0};
    uint64_t seed = 1;
    OK(tutti_zip(rec, "all = i1 * i2", V(all)));
    for (int round = 0; round < 300; round++) {
        const int64_t from = choose(&seed, GRIDS), to = choose(&seed, GRIDS);
        const double by = (double)choose(&seed, 3);
        shift_rows(tutti_view_select(all, 0, from), tutti_view_select(all, 0, to), by,
                   round % 100 == 99 ? round * 100000L : 0);
        offset[to] = offset[from] + by;
        const double complex *got = fetch(all);
        for (int i = 0; i < GRIDS * 32; i++) {
            const int product = i / 8 % 4 * (i % 8);
            CLOSE(cabs(got[i] - product - offset[i / 32]), 0, 1e-9);
        }
    }
}

static void invert(tutti_view spectrum, tutti_view out, int64_t n)
{
    OK(tutti_fft(rec, SHAPED(tutti_view_slice(spectrum, 0, 0, n * (n / 2 + 1)), n, n / 2 + 1),
                 SHAPED(tutti_view_slice(out, 0, 0, n * n), n, n), TUTTI_AXIS(0) | TUTTI_AXIS(1),
                 TUTTI_FFT_INVERSE));
}

/* Each transform needs a temporary to keep its input, and the larger one's replaces the other's. */
static void a_transform_that_comes_again_leaves_freed_memory_alone(void **state)
{
    (void)state;
    enum { SMALL = 16, LARGE = 64, COUNT = SMALL * (SMALL + 2) };
    tutti_comm *fresh = NULL;
    tutti_recorder *const usual = rec;
    tutti_view spectrum, out, spacer, bystander;
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &fresh));
    rec = tutti_comm_recorder(fresh);
    OK(tutti_alloc(fresh, TUTTI_C128, (int64_t)LARGE * LARGE, &spectrum));
    OK(tutti_alloc(fresh, TUTTI_F64, (int64_t)LARGE * LARGE, &out));
    OK(tutti_zip(rec, "spectrum = 1", V(spectrum)));
    invert(spectrum, out, SMALL);
    OK(tutti_alloc(fresh, TUTTI_F64, 8, &spacer));
    invert(spectrum, out, LARGE);
    OK(tutti_alloc(fresh, TUTTI_F64, COUNT, &bystander));
    OK(tutti_zip(rec, "bystander = 7", V(bystander)));
    invert(spectrum, out, SMALL);
    const double *values = fetch(bystander);
    for (int k = 0; k < COUNT; k++)
        CLOSE(values[k], 7, 0);
    rec = usual;
    OK(tutti_comm_destroy(fresh));
}

/* The send is held back until the group ends, behind the transform that may destroy its data. */
static void what_is_sent_before_a_transform_consumes_it_arrives(void **state)
{
    (void)state;
    for (int64_t rows = 1; rows <= 256; rows *= 256) {
        const tutti_view x = SHAPED(allocate(TUTTI_MEMORY, TUTTI_C128, rows * 1024), rows, 32, 32),
                         y = SHAPED(allocate(TUTTI_MEMORY, TUTTI_C128, rows * 1024), rows, 32, 32),
                         got =
                             SHAPED(allocate(TUTTI_MEMORY, TUTTI_C128, rows * 1024), rows, 32, 32);
        OK(tutti_zip(rec, "x = i2 == 0; y = 0", V(x), V(y)));
        begin(GROUPED);
        OK(tutti_fft(rec, x, y, TUTTI_AXIS(2), TUTTI_FFT_FORWARD));
        OK(tutti_send(rec, world, y, rank));
        OK(tutti_recv(rec, world, got, rank));
        OK(tutti_fft_with(rec, y, x, TUTTI_AXIS(1), TUTTI_FFT_FORWARD,
                          &(tutti_fft_options){.flags = TUTTI_FFT_OVERWRITE_INPUT}));
        end(GROUPED);
        const double complex *values = fetch(got);
        for (int64_t i = 0; i < rows * 1024; i += 97)
            CLOSE(cabs(values[i] - 1), 0, 1e-12);
    }
}

SUITE(fft_programs, TEST(what_is_sent_before_a_transform_consumes_it_arrives),
      TEST(a_transform_that_comes_again_leaves_freed_memory_alone),
      TEST(a_group_that_comes_again_has_its_own_arguments),
      TEST(programs_give_what_their_calls_give), TEST(a_transform_that_nothing_reads_is_dropped));
