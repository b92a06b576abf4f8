/* Local FFTs. */
#include "sweep/arrays.h"

#include <limits.h>
#include <math.h>

#define EVEN_IN_PLACE (ANY_STRIDE | ONE(IN_PLACE))

/* Kinds with a callback, which multiplies each element by one of Y. */
enum { LOADS = TASK_FFT_TO_REAL + 1, STORES, LOADS_IN_CUDA };

static const feature transforms[] = {
    {"fft-rows", TASK_FFT, ROWS, COMPLEXES | REALS, EVEN_IN_PLACE, .usual = 22},
    {"fft-columns", TASK_FFT, COLUMNS, COMPLEXES | REALS, EVEN_IN_PLACE, .usual = 21},
    {"fft-long", TASK_FFT, LINE, COMPLEXES | REALS, EVEN_IN_PLACE, .usual = 16},
    {"fft-2d", TASK_FFT, PLANE, COMPLEXES | REALS, EVEN_IN_PLACE, .usual = 21},
    {"fft-3d", TASK_FFT, CUBE, COMPLEXES | REALS, EVEN_IN_PLACE, .usual = 22},
    {"c2r-rows", TASK_FFT_TO_REAL, ROWS, REALS, ANY_STRIDE, .usual = 22},
    {"c2r-columns", TASK_FFT_TO_REAL, COLUMNS, REALS, ANY_STRIDE, .usual = 21},
    {"c2r-2d", TASK_FFT_TO_REAL, PLANE, REALS, ANY_STRIDE, .usual = 21},
    {"c2r-3d", TASK_FFT_TO_REAL, CUBE, REALS, ANY_STRIDE, .usual = 22},
    {"fft-load", LOADS, ROWS, COMPLEXES, CONTIGUOUS, .usual = 22},
    {"fft-store", STORES, ROWS, COMPLEXES, CONTIGUOUS, .usual = 22},
    {"fft-source", LOADS_IN_CUDA, ROWS, COMPLEXES, CONTIGUOUS, .usual = 22},
    {0}};

static int first_axis(const trial *t)
{
    return t->feature->form == ROWS;
}

static int last_axis(const trial *t)
{
    return t->feature->form == COLUMNS ? 0 : axes_of(t->feature->form) - 1;
}

static unsigned transformed_axes(const trial *t)
{
    return TUTTI_AXIS(last_axis(t) + 1) - TUTTI_AXIS(first_axis(t));
}

static bool is_real(const trial *t)
{
    return ONE(type_in(t)) & REALS;
}

static demand demand_of(const trial *t)
{
    const bool forward = t->feature->kind != TASK_FFT_TO_REAL;
    demand d = {.axes = axes_of(t->feature->form), .lowest = -5, .values = 11, .scale = 3};
    array_demand *space = &d.array[forward ? X : Z], *spectrum = &d.array[forward ? Z : X];
    *space = *spectrum = (array_demand){size_of(t), type_in(t), .n = {t->n[0], t->n[1], t->n[2]}};
    if (is_real(t)) {
        spectrum->type = type_in(t) == TUTTI_F32 ? TUTTI_C64 : TUTTI_C128;
        spectrum->n[last_axis(t)] = t->n[last_axis(t)] / 2 + 1;
        spectrum->count = spectrum->n[0] * spectrum->n[1] * spectrum->n[2];
    }
    if (t->feature->kind >= LOADS) {
        d.array[Y] = *space;
        d.scale *= 5;
    }
    for (int a = first_axis(t); a <= last_axis(t); a++)
        d.scale *= sqrt((double)t->n[a]);
    return d;
}

/* Only the spectrum of real numbers has one inverse. Any numbers are that, once those that would
 * have to mirror one another are zero. */
static void make_hermitian(const trial *t, tutti_view spectrum)
{
    const int axis = last_axis(t);
    for (int nyquist = 0; t->feature->kind == TASK_FFT_TO_REAL && nyquist <= (t->n[axis] % 2 == 0);
         nyquist++)
        CHECK(tutti_fill(tutti_comm_recorder(comm), (double[2]){0},
                         tutti_view_slice(spectrum, axis, nyquist * t->n[axis] / 2, 1)));
}

#define PRODUCT_IN_CUDA(T)                                                                         \
    "__device__ " T " times(void *in, unsigned long long k, void *info, void *) { const " T        \
    " x = ((" T " *)in)[k], y = ((" T                                                              \
    " *)info)[k]; return {x.x * y.x - x.y * y.y, x.x * y.y + x.y * y.x}; }"

static tutti_status call_with_callback(ours *o, const trial *t, const tutti_view at[ARRAYS])
{
    const int kind = t->feature->kind;
    const bool wide = type_in(t) == TUTTI_C128;
    const tutti_arg y = tutti_arg_view("y", at[Y]);
    const tutti_fft_callback_kind load = wide ? TUTTI_FFT_LOAD_C128 : TUTTI_FFT_LOAD_C64,
                                  store = wide ? TUTTI_FFT_STORE_C128 : TUTTI_FFT_STORE_C64;
    tutti_fft_options with = {0};
    if (kind == LOADS)
        with.load = (tutti_fft_callback){load, "x * y", &y, .count = 1};
    else if (kind == STORES)
        with.store = (tutti_fft_callback){store, "x * y", &y, .count = 1};
    else
        with.load = (tutti_fft_callback){
            load, .source = wide ? PRODUCT_IN_CUDA("double2") : PRODUCT_IN_CUDA("float2"),
            .name = "times", .data = at[Y]};
    return tutti_fft_with(o->rec, at[X], at[Z], transformed_axes(t), TUTTI_FFT_FORWARD, &with);
}

static tutti_status call(ours *o, const trial *t, const tutti_view at[ARRAYS])
{
    if (t->feature->kind >= LOADS)
        return call_with_callback(o, t, at);
    return t->feature->kind == TASK_FFT
               ? tutti_fft(o->rec, at[X], at[Z], transformed_axes(t), TUTTI_FFT_FORWARD)
               : tutti_fft_with(o->rec, at[X], at[Z], transformed_axes(t), TUTTI_FFT_INVERSE,
                                &(tutti_fft_options){.flags = TUTTI_FFT_OVERWRITE_INPUT});
}

static step *with_tutti(const side *s)
{
    return call_tutti(s, call, TUTTI_RNG_PHILOX);
}

typedef struct {
    step step;
    step *part[2];
} pair;

static void run_pair(step *self)
{
    for (step **part = ((pair *)self)->part; part < ((pair *)self)->part + 2; part++)
        (*part)->run(*part);
}

static void wait_for_pair(step *self)
{
    step *last = ((pair *)self)->part[1];
    last->wait(last);
}

static void close_pair(step *self)
{
    for (step **part = ((pair *)self)->part; part < ((pair *)self)->part + 2; part++)
        (*part)->close(*part);
    free(self);
}

/* A product and a transform on one stream, the second of them in place. */
static step *with_product(task transform, bool product_first)
{
    pair *made = cli_calloc(1, sizeof *made);
    transform.stream = tutti_recorder_stream(tutti_comm_recorder(comm));
    transform.kind = TASK_FFT;
    task product = transform, *second = product_first ? &transform : &product;
    product.kind = TASK_PRODUCT;
    for (int slot = 0; slot < second->slots; slot++)
        second->at[slot].x = second->at[slot].z;
    made->step = (step){run_pair, wait_for_pair, NULL, close_pair};
    made->part[product_first] = BASELINE(transform)(&transform);
    made->part[!product_first] = BASELINE(loop)(&product);
    return &made->step;
}

static step *by_hand(const side *s)
{
    task given = task_for(s);
    given.first_axis = first_axis(s->trial);
    given.last_axis = last_axis(s->trial);
    given.axes = axes_of(s->trial->feature->form);
    const int kind = s->trial->feature->kind;
    return kind >= LOADS ? with_product(given, kind != STORES) : BASELINE(transform)(&given);
}

/* cuFFT needs real numbers aligned as complex ones are, and an axis of one point has no transform.
 */
static bool has_baseline(const trial *t)
{
    const int chosen = t->choice[LAYOUT];
    for (int a = first_axis(t); on_gpu() && a <= last_axis(t); a++)
        if (t->n[a] == 1)
            return false;
    return size_of(t) <= INT_MAX / STRIDE && (on_gpu() || t->feature->kind != LOADS_IN_CUDA) &&
           !(is_real(t) && (chosen == IN_PLACE || (on_gpu() && chosen == OFFSET)));
}

/* With room for both libraries' work areas. */
static int64_t bytes(const trial *t)
{
    return 4 * bytes_for(t, demand_of(t));
}

static outcome run(const trial *t, pace how)
{
    return contest_on_arrays(
        t, &(rivals){demand_of, {with_tutti, by_hand}, .amend = make_hermitian}, how);
}

const family fft_family = {"fft",        transforms, DIRECT_WAYS, 5,   {5, 0.3},
                           has_baseline, bytes,      run,         NULL};
