/* Distributed FFTs. Every rank works out the whole transform by its defining sum, and checks its
 * own box. */
#include "reference.h"
#include "support.h"

#include <complex.h>
#include <math.h>
#include <string.h>

/* A 2-D grid, or one with a single field, has axes of extent 1 in their places. */
enum { AXES = 4 };

typedef struct {
    int64_t extent[AXES], count;
    double complex *at;
} grid;

static bool is_real(tutti_type type)
{
    return type == TUTTI_F32 || type == TUTTI_F64;
}

static grid empty_grid(const tutti_dfft_description *d)
{
    grid g = {{d->fields > 1 ? d->fields : 1, 1, 1, 1}, 0, NULL};
    memcpy(g.extent + AXES - d->axes, d->extent, (size_t)d->axes * sizeof *d->extent);
    g.count = g.extent[0] * g.extent[1] * g.extent[2] * g.extent[3];
    g.at = host_array(g.count, sizeof *g.at);
    return g;
}

static grid random_grid(const tutti_dfft_description *d)
{
    const grid g = empty_grid(d);
    for (int64_t i = 0; i < g.count; i++)
        g.at[i] = (double)(scramble((uint64_t)i, 1, 2) % 512) / 256 - 1 +
                  (is_real(d->type) ? 0 : I * ((double)(scramble((uint64_t)i, 3, 4) % 64) - 31));
    return g;
}

static void sum_along(const grid *g, int64_t length, int64_t stride)
{
    double complex *line = host_array(length, sizeof *line),
                   *root = host_array(length, sizeof *root);
    for (int64_t k = 0; k < length; k++)
        root[k] = cexp(-2 * M_PI * I * (double)k / (double)length);
    for (int64_t first = 0; first < g->count; first++) {
        if (first / stride % length)
            continue;
        for (int64_t j = 0; j < length; j++) {
            line[j] = g->at[first + j * stride];
            g->at[first + j * stride] = 0;
        }
        for (int64_t k = 0; k < length; k++)
            for (int64_t j = 0; j < length; j++)
                g->at[first + k * stride] += line[j] * root[j * k % length];
    }
}

static grid spectrum_of(const tutti_dfft_description *d, const grid *space)
{
    const grid g = empty_grid(d);
    memcpy(g.at, space->at, (size_t)g.count * sizeof *g.at);
    for (int64_t a = AXES - 1, stride = 1; a > 0; stride *= g.extent[a--])
        sum_along(&g, g.extent[a], stride);
    return g;
}

/* Where element `i` of a box lies in the whole grid. */
static int64_t global_index(const tutti_box *box, int64_t i)
{
    int64_t index = 0, stride = 1;
    for (int a = box->axes - 1; a >= 0; a--) {
        index += (box->range[a].begin + i % box->range[a].count) * stride;
        stride *= box->range[a].total;
        i /= box->range[a].count;
    }
    return index + i * stride;
}

static void *upload_box(const grid *g, const tutti_box *box, tutti_view view)
{
    const size_t size = tutti_type_size(box->type);
    char *elements = host_array(box->count, size);
    for (int64_t i = 0; i < box->count; i++) {
        const double complex value = g->at[global_index(box, i)];
        store_number(box->type, (number){.re = creal(value), .im = cimag(value)},
                     elements + (size_t)i * size);
    }
    OK(tutti_upload(rec, elements, view));
    return elements;
}

static void check_box(const grid *g, double scale, const tutti_box *box, tutti_view view)
{
    const char *got = fetch(view);
    double error = 0, norm = 0;
    for (int64_t i = 0; i < box->count; i++) {
        const number value = load_number(box->type, got + (size_t)i * tutti_type_size(box->type));
        error = hypot(error, cabs((value.re + I * value.im) / scale - g->at[global_index(box, i)]));
    }
    for (int64_t i = 0; i < g->count; i++)
        norm += creal(g->at[i] * conj(g->at[i]));
    CLOSE(error, 0, 30 * unit_roundoff(box->type) * sqrt(norm));
}

static void check_boxes_tile(const tutti_dfft *dfft, const tutti_dfft_description *d,
                             tutti_domain domain)
{
    const grid g = empty_grid(d);
    const int64_t row = g.extent[AXES - 1];
    for (int r = 0; r < ranks; r++) {
        const tutti_box box = tutti_dfft_box(dfft, domain, r);
        for (int64_t i = 0; i < box.count; i++)
            g.at[global_index(&box, i)] += 1;
    }
    for (int64_t i = 0; i < g.count; i++)
        assert_true(g.at[i] == (domain == TUTTI_SPACE || !is_real(d->type) || i % row <= row / 2));
}

/* A box that may be spread out, reversed or transposed in memory, differently on each rank. */
static tutti_view random_layout(const tutti_dfft *dfft, tutti_domain domain, int style)
{
    const tutti_box box = tutti_dfft_box(dfft, domain, rank);
    const tutti_view room = allocate(TUTTI_MEMORY, box.type, 2 * box.count);
    tutti_view view = tutti_dfft_view(dfft, domain, room);
    int64_t stride = (int64_t)tutti_type_size(box.type);
    for (int a = 0; a < view.axes; stride *= view.axis[a++].extent)
        view.axis[a].stride = style == 1 ? stride : view.axis[a].stride * (style == 2 ? 2 : 1);
    return style == 3 ? tutti_view_reverse(view, view.axes - 1) : view;
}

static void choose_views(const tutti_dfft *dfft, uint64_t *seed, tutti_view views[2])
{
    const tutti_box boxes[] = {tutti_dfft_box(dfft, TUTTI_SPACE, rank),
                               tutti_dfft_box(dfft, TUTTI_SPECTRUM, rank)};
    const int64_t sharing = choose(seed, 5);
    const tutti_view room =
        allocate(TUTTI_MEMORY, boxes[1].type, boxes[0].count + boxes[1].count + 1);
    for (int side = 0; side < 2; side++) {
        const int style = (int)(choose(seed, 7) + (on_gpu() ? 0 : rank)) % 7;
        const int64_t shift = sharing == 1 && side;
        views[side] =
            sharing < 2
                ? tutti_dfft_view(dfft, (tutti_domain)side,
                                  tutti_view_slice(room, 0, shift, tutti_view_count(room) - 1))
                : random_layout(dfft, (tutti_domain)side, style);
    }
}

static tutti_dfft_description random_description(uint64_t *seed)
{
    static const int64_t lengths[] = {1, 2, 3, 4, 5, 7, 8, 12, 15, 16, 17, 30, 32, 60, 64};
    static const tutti_type types[] = {TUTTI_F32, TUTTI_F64, TUTTI_C64, TUTTI_C128};
    tutti_dfft_description d = {.axes = choose(seed, 4) ? 3 : 2};
    d.type = types[choose(seed, COUNT_OF(types))];
    d.fields = choose(seed, 3) ? 0 : 1 + (int)choose(seed, 3);
    d.transposed = (int)choose(seed, 2);
    do
        for (int a = 0; a < d.axes; a++)
            d.extent[a] = lengths[choose(seed, COUNT_OF(lengths))];
    while (d.extent[0] * d.extent[1] * d.extent[2] > 8192);
    int columns = d.axes == 2 ? (int)choose(seed, 2) : (int)choose(seed, ranks + 1);
    while (columns && ranks % columns)
        columns--;
    d.grid[0] = columns ? ranks / columns : 0;
    d.grid[1] = columns;
    return d;
}

static void run_round(const tutti_dfft_description *d, uint64_t *seed, mode how)
{
    tutti_dfft *dfft = NULL;
    tutti_view views[2];
    OK(tutti_dfft_create(world, d, &dfft));
    choose_views(dfft, seed, views);
    const grid space = random_grid(d), grids[] = {space, spectrum_of(d, &space)};
    const double points = (double)space.count / (double)space.extent[0];
    for (int from = TUTTI_SPACE; from <= TUTTI_SPECTRUM; from++) {
        const unsigned flags = (unsigned)choose(seed, 4);
        const tutti_box in = tutti_dfft_box(dfft, (tutti_domain)from, rank),
                        out = tutti_dfft_box(dfft, (tutti_domain)!from, rank);
        check_boxes_tile(dfft, d, (tutti_domain)from);
        const void *given = upload_box(&grids[from], &in, views[from]);
        begin(how);
        OK(tutti_dfft_run(rec, dfft, views[from], views[!from],
                          from ? TUTTI_FFT_INVERSE : TUTTI_FFT_FORWARD, flags));
        end(how);
        check_box(&grids[!from], (from ? points : 1) / (flags & TUTTI_FFT_NORMALIZE ? points : 1),
                  &out, views[!from]);
        const uintptr_t apart = (uintptr_t)views[1].data - (uintptr_t)views[0].data;
        if (!(flags & TUTTI_FFT_OVERWRITE_INPUT) && apart > sizeof(double complex))
            assert_memory_equal(fetch(views[from]), given,
                                (size_t)in.count * tutti_type_size(in.type));
    }
    OK(tutti_dfft_destroy(dfft));
}

static void random_grids_match_the_direct_sum(void **state)
{
    (void)state;
    uint64_t seed = 0;
    for (int round = 0; round < (on_gpu() ? 12 : 90); round++) {
        const tutti_dfft_description d = random_description(&seed);
        describe("round %d: %d fields of %lld x %lld x %lld %s on %d x %d ranks, %s", round,
                 d.fields, (long long)d.extent[0], (long long)d.extent[1], (long long)d.extent[2],
                 tutti_type_name(d.type), d.grid[0], d.grid[1],
                 d.transposed ? "transposed" : "natural");
        run_round(&d, &seed, (mode)(round % MODES));
        release_all();
    }
}

/* The squarest grid of the ranks: pencils, unless their number is prime. */
static int pencil_columns(void)
{
    int columns = (int)sqrt(ranks);
    while (ranks % columns)
        columns--;
    return columns;
}

/* The Laplacian of a plane wave is a multiple of it, but only with the right wavenumbers. */
static void zips_see_coordinates_and_wavenumbers(void **state)
{
    (void)state;
    const tutti_dfft_description d = {3, {16, 12, 8}, TUTTI_F64, 0, {0, pencil_columns()}, 1};
    tutti_dfft *dfft = NULL;
    OK(tutti_dfft_create(world, &d, &dfft));
    const tutti_view u = random_layout(dfft, TUTTI_SPACE, 0);
    tutti_view v;
    OK(tutti_dfft_alloc(dfft, TUTTI_SPACE, &v));
    OK(tutti_zip(rec,
                 "u = cos(2 * pi * (3.0 * i0 / 16 - 5.0 * i1 / 12 + 4.0 * i2 / 8)) + "
                 "sin(2 * pi * (-4.0 * i0 / 16 + 5.0 * i1 / 12 + 3.0 * i2 / 8))",
                 V(u)));
    begin(RECORDED);
    const tutti_view s = tutti_dfft_temp(dfft, TUTTI_SPECTRUM);
    OK(tutti_dfft_run(rec, dfft, u, s, TUTTI_FFT_FORWARD, 0));
    OK(tutti_zip(rec, "s = s * (k0 * k0 + k1 * k1 + k2 * k2)", V(s)));
    OK(tutti_dfft_run(rec, dfft, s, v, TUTTI_FFT_INVERSE, TUTTI_FFT_NORMALIZE));
    end(RECORDED);
    const double *wave = fetch(u), *got = fetch(v);
    for (int64_t i = 0; i < tutti_view_count(u); i++)
        CLOSE(got[i], 50 * wave[i], 1e-11);
    OK(tutti_free(world, v));
    OK(tutti_dfft_destroy(dfft));
}

static void a_round_trip_fuses_and_needs_few_boxes(void **state)
{
    (void)state;
    for (int transposed = 0; transposed < 2; transposed++) {
        const int columns = pencil_columns(), rows = ranks / columns;
        const tutti_dfft_description d = {
            3,
            {16 * (int64_t)ranks, 16 * (int64_t)ranks, 16 * (int64_t)columns},
            TUTTI_C64,
            0,
            {rows, columns},
            transposed};
        tutti_dfft *dfft = NULL;
        OK(tutti_dfft_create(world, &d, &dfft));
        const tutti_view u = random_layout(dfft, TUTTI_SPACE, 0),
                         s = tutti_dfft_view(dfft, TUTTI_SPECTRUM, u);
        begin(RECORDED);
        OK(tutti_dfft_run(rec, dfft, u, s, TUTTI_FFT_FORWARD, 0));
        OK(tutti_zip(rec, "s = s * k0", V(s)));
        OK(tutti_dfft_run(rec, dfft, s, u, TUTTI_FFT_INVERSE, TUTTI_FFT_NORMALIZE));
        tutti_program *program = finish();
        /* Near CPU ranks read each other's blocks while they write a third. */
        const bool near = !on_gpu() && tutti_comm_capabilities(world)->islands < ranks;
        assert_in_range(info_of(program).temp_bytes, 0, tutti_view_count(u) * (near ? 3 : 2) * 8);
        if (transposed && !on_gpu())
            assert_int_equal(info_of(program).steps, 5 + 2 * (rows > 1) + 2 * (columns > 1));
        OK(tutti_program_destroy(program));
        OK(tutti_dfft_destroy(dfft));
    }
}

/* The spare temporary shifts the work space, so the two calls' exchange buffers overlap in part. */
static void a_round_trip_is_called_twice_in_a_group(void **state)
{
    (void)state;
    tutti_dfft *dfft = NULL;
    OK(tutti_dfft_create(world,
                         &(tutti_dfft_description){
                             .axes = 2, .extent = {256, 256}, .type = TUTTI_C128, .transposed = 1},
                         &dfft));
    const int64_t count = tutti_dfft_box(dfft, TUTTI_SPACE, rank).count;
    const tutti_view u = tutti_dfft_view(dfft, TUTTI_SPACE,
                                         allocate(TUTTI_MEMORY, TUTTI_C128, count)),
                     e = allocate(TUTTI_MEMORY, TUTTI_F64, 1);
    double error = 1;
    begin(RECORDED);
    const tutti_view spare = tutti_temp(rec, TUTTI_C128, count * 7 / 4),
                     s = tutti_dfft_view(
                         dfft, TUTTI_SPECTRUM,
                         tutti_temp(rec, TUTTI_C128,
                                    tutti_dfft_box(dfft, TUTTI_SPECTRUM, rank).count));
    OK(tutti_zip(rec, "spare = index", V(spare)));
    OK(tutti_dfft_run(rec, dfft, u, s, TUTTI_FFT_FORWARD, 0));
    OK(tutti_zip(rec, "e = sum(norm(spare))", V(spare), V(e)));
    OK(tutti_dfft_run(rec, dfft, s, u, TUTTI_FFT_INVERSE, TUTTI_FFT_NORMALIZE));
    tutti_program *program = finish();
    OK(tutti_zip(rec, "u = sin(f64(i0 * i1 + i1))", V(u)));
    begin(GROUPED);
    OK(tutti_replay(program));
    OK(tutti_replay(program));
    end(GROUPED);
    OK(tutti_zip(rec, "e = max(abs(u - sin(f64(i0 * i1 + i1))))", V(u), V(e)));
    OK(tutti_download(rec, e, &error));
    OK(tutti_wait(rec));
    assert_true(error < 1e-13);
    OK(tutti_program_destroy(program));
    OK(tutti_dfft_destroy(dfft));
}

static double largest_difference(tutti_view a, tutti_view b)
{
    const tutti_view e = allocate(TUTTI_MEMORY, TUTTI_F64, 1);
    OK(tutti_zip(rec, "e = max(abs(a - b))", V(a), V(b), V(e)));
    return tutti_view_count(a) ? *(double *)fetch(e) : 0;
}

/* Makes the whole grid of which this rank has a part, and returns that part of it. */
static tutti_view part_of_whole(tutti_view part, tutti_view *whole, bool halved)
{
    int64_t extents[AXES], count = 1;
    for (int a = 0; a < part.axes; a++)
        count *= extents[a] =
            halved && a == part.axes - 1 ? part.axis[a].global / 2 + 1 : part.axis[a].global;
    tutti_view own = *whole =
        tutti_view_reshape(allocate(TUTTI_MEMORY, part.type, count), part.axes, extents);
    for (int a = 0; a < part.axes; a++)
        own = tutti_view_slice(own, a, part.axis[a].offset, part.axis[a].extent);
    return own;
}

#define NOISE "h = u32(index) * 2654435761; space = f32((h ^ h >> 15) * h >> 24) / 128 - 1"

/* These are too large for the direct sum, so each rank transforms the whole grid by itself. */
static void large_far_exchanges_go_in_bands(void **state)
{
    (void)state;
    const int64_t n = ranks, columns = pencil_columns();
    const tutti_dfft_description cases[] = {
        {3, {18 * n - 3, 250, 256}, TUTTI_C64, 0, {ranks, 1}, 1},
        {2, {512 * n, 2048}, TUTTI_F32, 2, {0, 0}, 0},
        {3, {64, 64 * n, 256}, TUTTI_C64, 0, {0, (int)columns}, 0}};
    if (ranks > 4 || tutti_comm_capabilities(world)->islands < ranks || ranks == 1)
        skip();
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        tutti_dfft *dfft = NULL;
        tutti_view space, spectrum;
        describe("case %zu", c);
        OK(tutti_dfft_create(world, &cases[c], &dfft));
        const tutti_view u = random_layout(dfft, TUTTI_SPACE, 0),
                         s = random_layout(dfft, TUTTI_SPECTRUM, 0),
                         given = part_of_whole(u, &space, false),
                         wanted = part_of_whole(s, &spectrum, is_real(u.type));
        OK(tutti_zip(rec, NOISE, V(space)));
        OK(tutti_fft(rec, space, spectrum, cases[c].fields ? 6 : 7, TUTTI_FFT_FORWARD));
        OK(tutti_copy(rec, given, u));
        OK(tutti_dfft_run(rec, dfft, u, s, TUTTI_FFT_FORWARD, 0));
        CLOSE(largest_difference(s, wanted), 0, 1e-4 * sqrt((double)tutti_view_count(space)));
        OK(tutti_zip(rec, "u = 0", V(u)));
        begin(RECORDED);
        OK(tutti_dfft_run(rec, dfft, s, u, TUTTI_FFT_INVERSE, TUTTI_FFT_NORMALIZE));
        tutti_program *program = finish();
        OK(tutti_replay(program));
        CLOSE(largest_difference(u, given), 0, 1e-5);
        assert_in_range(info_of(program).temp_bytes, 0,
                        2.3 * (double)tutti_view_count(spectrum) / ranks * 8);
        expect_printed(
            program, TUTTI_FORMAT_TEXT,
            (const char *[]){on_gpu() ? "high-priority network stream" : ", while step", NULL});
        OK(tutti_program_destroy(program));
        OK(tutti_dfft_destroy(dfft));
        release_all();
    }
}

/* Near CPU ranks read such blocks where their peers have them, and take two axes plane by plane.
 * Only the last rank's arrays move between the rounds, so the others have met their calls before.
 */
static void large_near_exchanges_are_read_in_place(void **state)
{
    (void)state;
    const int64_t n = ranks;
    const struct {
        tutti_dfft_description description;
        unsigned axes;
    } cases[] = {{{3, {36 * n - 1, 64, 64}, TUTTI_C128, 0, {ranks, 1}, 1}, 7},
                 {{3, {72 * n, 60, 70}, TUTTI_F64, 0, {ranks, 1}, 1}, 7},
                 {{3, {32, 30, 32 * n}, TUTTI_C64, 2, {0, pencil_columns()}, 0}, 14},
                 {{2, {131 * n, 100 * n}, TUTTI_F32, 0, {0, 0}, 1}, 3}};
    if (on_gpu() || ranks > 4 || tutti_comm_capabilities(world)->islands > 1)
        skip();
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        tutti_dfft *dfft = NULL;
        tutti_view space, spectrum;
        OK(tutti_dfft_create(world, &cases[c].description, &dfft));
        tutti_view u = random_layout(dfft, TUTTI_SPACE, 0);
        const tutti_view s = random_layout(dfft, TUTTI_SPECTRUM, 0),
                         given = part_of_whole(u, &space, false),
                         wanted = part_of_whole(s, &spectrum, is_real(u.type));
        OK(tutti_zip(rec, NOISE, V(space)));
        OK(tutti_fft(rec, space, spectrum, cases[c].axes, TUTTI_FFT_FORWARD));
        for (int round = 0; round <= MODES; round++) {
            const mode how = round ? (mode)(round - 1) : ALONE;
            describe("case %zu, round %d", c, round);
            u = rank == ranks - 1 ? random_layout(dfft, TUTTI_SPACE, round) : u;
            OK(tutti_dfft_run(rec, dfft, given, s, TUTTI_FFT_FORWARD, 0));
            CLOSE(largest_difference(s, wanted), 0, 1e-4 * sqrt((double)tutti_view_count(space)));
            OK(tutti_zip(rec, "u = 0", V(u)));
            begin(how);
            const tutti_view between = how == ALONE ? s : tutti_dfft_temp(dfft, TUTTI_SPECTRUM);
            OK(tutti_dfft_run(rec, dfft, given, between, TUTTI_FFT_FORWARD, 0));
            OK(tutti_dfft_run(rec, dfft, between, u, TUTTI_FFT_INVERSE, TUTTI_FFT_NORMALIZE));
            end(how);
            CLOSE(largest_difference(u, given), 0, 1e-5);
        }
        OK(tutti_dfft_destroy(dfft));
        release_all();
    }
}

static void bad_descriptions_are_refused_on_all_ranks(void **state)
{
    (void)state;
    const tutti_dfft_description good = {.axes = 3, .extent = {4, 4, 4}, .type = TUTTI_C64};
    const struct {
        tutti_dfft_description description;
        const char *words;
    } cases[] = {{{1, {4}, TUTTI_C64, 0, {0, 0}, 0}, "`axes` is 1"},
                 {{3, {4, 4}, TUTTI_C64, 0, {0, 0}, 0}, "`extent[2]` is 0"},
                 {{2, {4, 4}, TUTTI_I32, 0, {0, 0}, 0}, "`type` must be"},
                 {{2, {4, 4}, TUTTI_C64, -1, {0, 0}, 0}, "`fields` is -1"},
                 {{2, {INT64_MAX, 2}, TUTTI_C64, 0, {0, 0}, 0}, "overflows"},
                 {{3, {4, 4, 4}, TUTTI_C64, 0, {ranks, 2}, 0}, "its product must be"},
                 {{3, {4, 4, 4}, TUTTI_C64, 0, {-ranks, -1}, 0}, "its product must be"},
                 {{2, {4, 4}, TUTTI_C64, 0, {0, 2}, 0}, "only axis 0 is shared"}};
    const bool odd = rank == ranks - 1;
    tutti_dfft *dfft = NULL;
    for (size_t c = 0; c < COUNT_OF(cases); c++)
        REFUSED(tutti_dfft_create(world, odd ? &cases[c].description : &good, &dfft),
                TUTTI_ERR_ARGUMENT, cases[c].words);
    REFUSED(tutti_dfft_create(world, odd ? NULL : &good, &dfft), TUTTI_ERR_ARGUMENT,
            "`description` is NULL");
    REFUSED(tutti_dfft_create(world, &good, odd ? NULL : &dfft), TUTTI_ERR_ARGUMENT,
            "`dfft` is NULL");
    begin(GROUPED);
    REFUSED(tutti_dfft_create(world, &good, &dfft), TUTTI_ERR_STATE, "inside a group");
    end(GROUPED);
    assert_null(dfft);
    OK(tutti_barrier(rec, world));
}

static void descriptions_that_differ_are_named(void **state)
{
    (void)state;
    const tutti_dfft_description common = {3, {8, 8, 8}, TUTTI_C64, 0, {ranks, 1}, 0};
    const struct {
        tutti_dfft_description description;
        const char *words;
    } cases[] = {{{3, {8, 9, 8}, TUTTI_C64, 0, {ranks, 1}, 0}, "`extent[1]` is 8 on rank 0 and 9"},
                 {{3, {8, 8, 8}, TUTTI_F32, 0, {ranks, 1}, 0}, "`type` is c64 on rank 0 and f32"},
                 {{3, {8, 8, 8}, TUTTI_C64, 2, {ranks, 1}, 0}, "`fields`"},
                 {{3, {8, 8, 8}, TUTTI_C64, 0, {1, ranks}, 0}, "`grid[0]`"},
                 {{3, {8, 8, 8}, TUTTI_C64, 0, {ranks, 1}, 1}, "`transposed`"}};
    tutti_dfft *dfft = NULL;
    for (size_t c = 0; c < COUNT_OF(cases) && ranks > 1; c++)
        REFUSED(
            tutti_dfft_create(world, rank == ranks - 1 ? &cases[c].description : &common, &dfft),
            TUTTI_ERR_MISMATCH, cases[c].words);
    OK(tutti_barrier(rec, world));
}

static void one_bad_call_strands_no_rank(void **state)
{
    (void)state;
    const tutti_dfft_description d = {3, {16, 16, 16}, TUTTI_C64, 0, {0, pencil_columns()}, 0};
    const tutti_fft_direction forward = TUTTI_FFT_FORWARD;
    const bool odd = rank == 0;
    tutti_dfft *dfft = NULL;
    OK(tutti_dfft_create(world, &d, &dfft));
    const tutti_view u = random_layout(dfft, TUTTI_SPACE, 0),
                     few = allocate(TUTTI_MEMORY, d.type, 1);
    OK(tutti_zip(rec, "u = 0", V(u)));
    REFUSED(tutti_dfft_run(rec, dfft, u, odd ? few : u, forward, 0), TUTTI_ERR_ARGUMENT,
            "`out` is 1 c64, and this rank's box in the spectrum is");
    REFUSED(
        tutti_dfft_run(rec, dfft, odd ? tutti_dfft_view(dfft, TUTTI_SPACE, few) : u, u, forward, 0),
        TUTTI_ERR_ARGUMENT, "shorter than the box");
    REFUSED(tutti_dfft_run(rec, dfft, u, u, odd ? (tutti_fft_direction)0 : forward, 0),
            TUTTI_ERR_ARGUMENT, "`direction`");
    REFUSED(tutti_dfft_run(rec, dfft, u, u, forward, odd ? 64 : 0), TUTTI_ERR_ARGUMENT, "`flags`");
    REFUSED(tutti_dfft_run(odd ? NULL : rec, dfft, u, u, forward, 0), TUTTI_ERR_ARGUMENT, "`rec`");
    REFUSED(tutti_dfft_run(rec, NULL, u, u, forward, 0), TUTTI_ERR_ARGUMENT, "`dfft` is NULL");
    tutti_program *program = NULL;
    begin(RECORDED);
    (void)tutti_dfft_run(rec, dfft, odd ? few : u, u, forward, 0);
    REFUSED(tutti_record_end(rec, &program), TUTTI_ERR_ARGUMENT, "`in` is 1 c64");
    assert_true(tutti_dfft_box(dfft, TUTTI_SPACE, ranks).count < 0);
    assert_true(tutti_dfft_box(NULL, TUTTI_SPACE, 0).count < 0);
    OK(tutti_dfft_run(rec, dfft, u, u, forward, 0));
    OK(tutti_dfft_destroy(dfft));
}

SUITE(dfft, TEST(random_grids_match_the_direct_sum), TEST(zips_see_coordinates_and_wavenumbers),
      TEST(a_round_trip_fuses_and_needs_few_boxes), TEST(a_round_trip_is_called_twice_in_a_group),
      TEST(large_far_exchanges_go_in_bands), TEST(large_near_exchanges_are_read_in_place),
      TEST(bad_descriptions_are_refused_on_all_ranks), TEST(descriptions_that_differ_are_named),
      TEST(one_bad_call_strands_no_rank));
