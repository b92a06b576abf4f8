/* Tutti's copies fill and read both sides' arrays, off the clock. */
#include "sweep/arrays.h"

#include <math.h>
#include <string.h>

enum { PERIOD = 65521, WINDOW = 4096, WINDOWS = 16, WIDEST = 16, GUARD = 256 };

static int64_t size_in(const demand *d, int a)
{
    return (int64_t)tutti_type_size(d->array[a].type);
}

static int stride_in(const trial *t, const demand *d, int a)
{
    return !d->array[a].dense && (t->choice[LAYOUT] == STRIDED || t->choice[LAYOUT] == RECORDS)
               ? STRIDE
               : 1;
}

/* The array in whose memory this one lies. */
static int owner_of(const trial *t, const demand *d, int a)
{
    const bool shares =
        t->choice[LAYOUT] == RECORDS ? !d->array[a].dense : t->choice[LAYOUT] == IN_PLACE && a == Z;
    return shares ? X : a;
}

/* From one slot to the next, in bytes. */
static int64_t pitch_of(const trial *t, const demand *d, int a)
{
    return (d->array[a].count * stride_in(t, d, a) * size_in(d, a) / GUARD + 2) * GUARD;
}

int64_t bytes_for(const trial *t, demand d)
{
    return (pitch_of(t, &d, X) + pitch_of(t, &d, Y) + pitch_of(t, &d, Z)) * slots_in(t) * SIDES;
}

static tutti_view bytes_at(const char *memory, int64_t count)
{
    return tutti_view_array(memory, TUTTI_U8, count);
}

/* Memory ---------------------------------------------------------------------------------------*/

typedef enum { TUTTI_MEMORY, HOST_MEMORY, GPU_MEMORY } memory_kind;

static memory_kind memory_for(const trial *t, const demand *d, int a, int whose)
{
    const bool tuttis = whose == OURS && t->choice[LAYOUT] != PLAIN && t->choice[WAY] != PRELOADED;
    return d->array[a].on_host ? HOST_MEMORY
           : tuttis            ? TUTTI_MEMORY
           : on_gpu()          ? GPU_MEMORY
                               : HOST_MEMORY;
}

static char *obtain(memory_kind kind, int64_t bytes)
{
    tutti_view view = {0};
    if (kind == TUTTI_MEMORY)
        CHECK(tutti_alloc(comm, TUTTI_U8, bytes, &view));
    else if (kind == HOST_MEMORY && !(view.data = aligned_alloc(GUARD, (size_t)bytes)))
        cli_fail("out of memory for %lld bytes", (long long)bytes);
#ifdef BENCH_CUDA
    if (kind == GPU_MEMORY)
        view.data = gpu_allocate(bytes);
#endif
    return view.data;
}

static void release(memory_kind kind, char *memory, int64_t bytes)
{
    if (kind == TUTTI_MEMORY)
        CHECK(tutti_free(comm, bytes_at(memory, bytes)));
    else if (kind == HOST_MEMORY)
        free(memory);
#ifdef BENCH_CUDA
    else
        gpu_release(memory);
#endif
}

static side lay_out(const trial *t, const demand *d, int whose)
{
    side s = {.trial = t, .slots = slots_in(t)};
    for (int a = 0; a < ARRAYS; a++) {
        const int owner = owner_of(t, d, a);
        const int64_t size = size_in(d, a), pitch = pitch_of(t, d, owner),
                      skipped = t->choice[LAYOUT] == RECORDS && owner == X
                                    ? a
                                    : t->choice[LAYOUT] == OFFSET;
        if (owner == a)
            s.memory[a] = obtain(memory_for(t, d, a, whose), s.slots * pitch);
        for (int slot = 0; slot < s.slots; slot++) {
            const array_demand *asked = &d->array[a];
            const tutti_view line =
                tutti_view_strided(s.memory[owner] + slot * pitch + skipped * size, asked->type,
                                   asked->count, stride_in(t, d, a) * size);
            s.at[slot][a] =
                d->axes > 1 && asked->count ? tutti_view_reshape(line, d->axes, asked->n) : line;
        }
    }
    return s;
}

/* Data -----------------------------------------------------------------------------------------*/

static tutti_type part_of(tutti_type type)
{
    switch (type) {
    case TUTTI_C64:
    case TUTTI_F32_LOC: return TUTTI_F32;
    case TUTTI_C128: return TUTTI_F64;
    case TUTTI_I32_LOC: return TUTTI_I32;
    default: return type;
    }
}

uint64_t encoded(tutti_type type, int value)
{
    const union {
        float value;
        uint32_t bits;
    } single = {(float)value};
    const union {
        double value;
        uint64_t bits;
    } wide = {value};
    const int mantissa = type == TUTTI_F16      ? 10
                         : type == TUTTI_BF16   ? 7
                         : type == TUTTI_F8E4M3 ? 3
                                                : 2;
    const uint32_t bias = type == TUTTI_BF16 ? 127 : type == TUTTI_F8E4M3 ? 7 : 15;
    return type < TUTTI_F8E4M3 || !value ? (uint64_t)value
           : type == TUTTI_F32           ? single.bits
           : type == TUTTI_F64           ? wide.bits
                               : (single.bits >> (23 - mantissa)) - ((127 - bias) << mantissa);
}

/* A scrambled period, which differs by rank and array, is doubled until it fills the memory. */
static void fill_input(char *memory, int64_t bytes, const demand *d, int a)
{
    static char period[PERIOD * sizeof(uint64_t)];
    tutti_recorder *rec = tutti_comm_recorder(comm);
    const tutti_type type = part_of(d->array[a].type);
    const int64_t size = (int64_t)tutti_type_size(type), count = least_of(PERIOD, bytes / size);
    uint64_t state = (uint64_t)(rank * ARRAYS + a + 1) * 0x9e3779b97f4a7c15;
    for (int64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        const uint64_t bits =
            encoded(type, d->lowest + (int)((state >> 32) * (uint64_t)d->values >> 32));
        memcpy(period + i * size, &bits, (size_t)size);
    }
    CHECK(tutti_upload(rec, period, bytes_at(memory, count * size)));
    for (int64_t done = count * size; done < bytes; done *= 2) {
        const int64_t more = least_of(done, bytes - done);
        CHECK(tutti_copy(rec, bytes_at(memory, more), bytes_at(memory + done, more)));
    }
    CHECK(tutti_wait(rec));
}

static void fill(const side *s, const rivals *r, const demand *d)
{
    tutti_recorder *rec = tutti_comm_recorder(comm);
    for (int a = 0; a < ARRAYS; a++) {
        const int64_t bytes = s->slots * pitch_of(s->trial, d, a);
        if (!s->memory[a])
            continue;
        if (a != Z && (d->array[a].count || a == owner_of(s->trial, d, Z)))
            fill_input(s->memory[a], bytes, d, a);
        else if (d->array[a].on_host)
            memset(s->memory[a], POISON, (size_t)bytes);
        else
            CHECK(tutti_fill(rec, &(uint8_t){POISON}, bytes_at(s->memory[a], bytes)));
    }
    for (int slot = 0; r->amend && slot < s->slots; slot++)
        r->amend(s->trial, s->at[slot][X]);
    CHECK(tutti_wait(rec));
}

const char *visit_windows(const tutti_view *views, int count, window_visitor *visit, void *data)
{
    static _Alignas(WIDEST) char copies[SIDES][WINDOW * STRIDE * WIDEST];
    tutti_recorder *rec = tutti_comm_recorder(comm);
    const int64_t length = views->axis[0].extent, stride = views->axis[0].stride,
                  windows = least_of(WINDOWS, (length + WINDOW - 1) / WINDOW);
    const char *complaint = NULL;
    for (int64_t w = 0; w < windows && !complaint; w++) {
        const int64_t first =
                          windows < WINDOWS ? w * WINDOW : (length - WINDOW) * w / (WINDOWS - 1),
                      n = least_of(WINDOW, length - first);
        for (int v = 0; v < count; v++)
            CHECK(tutti_download(rec, bytes_at((char *)views[v].data + first * stride, n * stride),
                                 copies[v]));
        CHECK(tutti_wait(rec));
        complaint = visit(data, first, n, (const char *[]){copies[OURS], copies[THEIRS]});
    }
    return complaint;
}

double number_at(const char *elements, tutti_type type, int64_t index)
{
    const void *at = elements;
    switch (type) {
    case TUTTI_F32: return ((const float *)at)[index];
    case TUTTI_F64: return ((const double *)at)[index];
    case TUTTI_I32: return ((const int32_t *)at)[index];
    case TUTTI_I64: return (double)((const int64_t *)at)[index];
    default: return ((const uint8_t *)at)[index];
    }
}

typedef struct {
    tutti_type type;
    double scale;
} comparison;

static const char *compare(void *data, int64_t first, int64_t count, const char *const *windows)
{
    static char complaint[128];
    const comparison *c = data;
    const bool rounds = c->scale > 0 && ONE(c->type) & REALS;
    const double rounding = c->type == TUTTI_F32 ? 1e-4 : 1e-11;
    const size_t size = tutti_type_size(c->type);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits[SIDES] = {0};
        for (int whose = 0; whose < SIDES; whose++)
            memcpy(&bits[whose], windows[whose] + (size_t)i * size, size);
        if (bits[OURS] == bits[THEIRS])
            continue;
        const double a = number_at(windows[OURS], c->type, i),
                     b = number_at(windows[THEIRS], c->type, i);
        if (rounds && fabs(a - b) <= rounding * (fmin(fabs(a), fabs(b)) + c->scale))
            continue;
        (void)snprintf(
            complaint, sizeof complaint,
            "number %lld of the output has the bits %#llx from Tutti, and %#llx from the baseline",
            (long long)first + i, (unsigned long long)bits[OURS], (unsigned long long)bits[THEIRS]);
        return complaint;
    }
    return NULL;
}

static const char *check_outputs(const side sides[SIDES], const rivals *r, const demand *d)
{
    static char text[160];
    const trial *t = sides->trial;
    const int owner = owner_of(t, d, Z);
    const int64_t pitch = pitch_of(t, d, owner);
    comparison c = {part_of(d->array[Z].type), d->scale};
    const char *complaint = NULL;
    for (int slot = 0; slot < sides->slots && !complaint; slot++) {
        tutti_view whole[SIDES];
        for (int whose = 0; whose < SIDES; whose++) {
            whole[whose] = tutti_view_array(sides[whose].memory[owner] + slot * pitch, c.type,
                                            pitch / (int64_t)tutti_type_size(c.type));
            if (r->check && (complaint = r->check(t, sides[whose].at[slot][Z]))) {
                (void)snprintf(text, sizeof text, "in %s output, %s",
                               whose == OURS ? "Tutti's" : "the baseline's", complaint);
                return text;
            }
        }
        complaint = r->check ? NULL : visit_windows(whole, SIDES, compare, &c);
    }
    return complaint;
}

/* The contest ----------------------------------------------------------------------------------*/

outcome contest_on_arrays(const trial *t, const rivals *r, pace how)
{
    const demand d = r->demand(t);
    side sides[SIDES];
    contender contenders[SIDES] = {0};
    outcome found;
    for (int whose = 0; whose < SIDES; whose++) {
        contender *c = &contenders[whose];
        const side *s = &sides[whose];
        sides[whose] = lay_out(t, &d, whose);
        fill(s, r, &d);
        for (int slot = 0; d.fresh && slot < s->slots; slot++)
            c->fresh[slot] = s->at[slot][X].data;
        c->fresh_bytes = (size_t)(d.array[X].count * s->at[0][X].axis[0].stride);
        const double started = start_clock();
        c->step = r->make[whose](s);
        found.first_call[whose] = time_first_call(c, started);
    }
    race(contenders, how, &found);

    for (int whose = 0; whose < SIDES; whose++) {
        step *last = contenders[whose].step;
        fill(&sides[whose], r, &d);
        last->run(last);
        last->wait(last);
        last->close(last);
    }
    found.wrong = first_complaint(check_outputs(sides, r, &d));
    for (int whose = 0; whose < SIDES; whose++)
        for (int a = 0; a < ARRAYS; a++)
            if (sides[whose].memory[a])
                release(memory_for(t, &d, a, whose), sides[whose].memory[a],
                        sides->slots * pitch_of(t, &d, a));
    return found;
}

static slot_call *present_call;

static void call_each_slot(ours *o)
{
    const side *s = o->data;
    for (int slot = 0; slot < s->slots; slot++)
        CHECK(present_call(o, s->trial, s->at[slot]));
}

step *call_tutti(const side *s, slot_call *call, tutti_rng_kind generator)
{
    ours *o = start(comm, (share){.way = (way)s->trial->choice[WAY]});
    if (generator != TUTTI_RNG_PHILOX) {
        tutti_rng_destroy(o->rng);
        CHECK(tutti_rng_create(comm, generator, 0, &o->rng));
    }
    present_call = call;
    o->data = s;
    return offer(o, call_each_slot, ALONE);
}

element element_of(tutti_type type)
{
    static const element elements[TUTTI_TYPE_COUNT] = {
        [TUTTI_I16] = I16, [TUTTI_I32] = I32, [TUTTI_U32] = I32,   [TUTTI_I64] = I64,
        [TUTTI_U64] = I64, [TUTTI_F16] = F16, [TUTTI_BF16] = BF16, [TUTTI_F32] = F32,
        [TUTTI_F64] = F64, [TUTTI_C64] = C64, [TUTTI_C128] = C128};
    return elements[type];
}

task task_for(const side *s)
{
    const trial *t = s->trial;
    task made = {.kind = (task_kind)t->feature->kind,
                 .type = element_of(type_in(t)),
                 .count = size_of(t),
                 .stride = stride_in(t, &(demand){.axes = 1}, X),
                 .n = {t->n[0], t->n[1], t->n[2]},
                 .slots = s->slots};
    for (int slot = 0; slot < s->slots; slot++)
        made.at[slot] = (operands){s->at[slot][X].data, s->at[slot][Y].data, s->at[slot][Z].data};
    return made;
}
