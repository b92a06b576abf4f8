/* The loops of FFTs in lanes for one `real` type. fft_loops.c includes this once for each. */
#define TYPED(name) TT_PASTE(name, real)
#define LANES TYPED(LANES_)
#define vector TYPED(vector_)
#define point TYPED(point_)
#define root TYPED(root_)

typedef real vector __attribute__((vector_size(VECTOR_BYTES)));
typedef struct {
    vector re, im;
} point;
typedef struct {
    real re, im;
} root;

/* Lane l of the result is lane f(l, s) of a and b, laid end to end. */
#ifdef __clang__
#define SHUFFLE(a, b, f, s) __builtin_shufflevector(a, b, TT_PASTE(EACH_OF_, LANES)(f, s))
#else
typedef TYPED(INTEGER_) TYPED(indices_) __attribute__((vector_size(VECTOR_BYTES)));
#define SHUFFLE(a, b, f, s)                                                                        \
    __builtin_shuffle(a, b, (TYPED(indices_)){TT_PASTE(EACH_OF_, LANES)(f, s)})
#endif
#define EVERY_OTHER(l, s) (2 * (l) + (s))
#define IN_TURN(l, s) ((l) / 2 + (l) % 2 * LANES + (s)*LANES / 2)
#define LOWER(l, s) ((l) & (s) ? (l) - (s) + LANES : (l))
#define UPPER(l, s) ((l) & (s) ? (l) + LANES : ((l) + (s)) % LANES)

/* Butterflies -----------------------------------------------------------------------------------*/

#define PLUS(a, b) ((point){(a).re + (b).re, (a).im + (b).im})
#define MINUS(a, b) ((point){(a).re - (b).re, (a).im - (b).im})
#define PLUS_I(a, b) ((point){(a).re - (b).im, (a).im + (b).re})
#define MINUS_I(a, b) ((point){(a).re + (b).im, (a).im - (b).re})
/* Subtracting zeros spreads a number over the lanes. */
#define ADD_PRODUCT(sum, a, factor) TYPED(FUSED_)(a, (factor) - (vector){0}, sum)
#define TIMES(a, c, s)                                                                             \
    ((point){ADD_PRODUCT(-((a).im * (s)), (a).re, c), ADD_PRODUCT((a).re * (s), (a).im, c)})

INLINED void TYPED(four_)(point *x, int apart)
{
    point *a = x, *b = a + apart, *c = b + apart, *d = c + apart;
    const point p = PLUS(*a, *c), q = MINUS(*a, *c), r = PLUS(*b, *d), s = MINUS(*b, *d);
    *a = PLUS(p, r);
    *b = MINUS_I(q, s);
    *c = MINUS(p, r);
    *d = PLUS_I(q, s);
}

INLINED void TYPED(eight_)(point *x)
{
    const real half = (real)M_SQRT1_2;
    TYPED(four_)(x, 2);
    TYPED(four_)(x + 1, 2);
    const point a = x[0], b = x[2], c = x[4], d = x[6], p = x[1], r = x[5],
                q = {(x[3].re + x[3].im) * half, (x[3].im - x[3].re) * half},
                s = {(x[7].re + x[7].im) * half, (x[7].im - x[7].re) * half};
    x[0] = PLUS(a, p);
    x[1] = PLUS(b, q);
    x[2] = MINUS_I(c, r);
    x[3] = MINUS_I(d, s);
    x[4] = MINUS(a, p);
    x[5] = MINUS(b, q);
    x[6] = PLUS_I(c, r);
    x[7] = PLUS_I(d, s);
}

/* Outputs k and radix - k share their products, which are of sums and differences of the inputs. */
INLINED void TYPED(odd_)(point *x, int radix, const root *roots, point *folded)
{
    const point first = x[0];
    UNROLLED
    for (int q = 1; q <= radix / 2; q++) {
        folded[q] = PLUS(x[q], x[radix - q]);
        folded[radix - q] = MINUS(x[q], x[radix - q]);
        x[0] = PLUS(x[0], folded[q]);
    }
#pragma GCC unroll 3
    for (int k = 1; k <= radix / 2; k++) {
        point even = {ADD_PRODUCT(first.re, folded[1].re, roots[k].re),
                      ADD_PRODUCT(first.im, folded[1].im, roots[k].re)},
              odd = {folded[radix - 1].re * roots[k].im, folded[radix - 1].im * roots[k].im};
#pragma GCC unroll 2
        for (int q = 2, turn = k; q <= radix / 2; q++) {
            turn += turn + k < radix ? k : k - radix;
            even.re = ADD_PRODUCT(even.re, folded[q].re, roots[turn].re);
            even.im = ADD_PRODUCT(even.im, folded[q].im, roots[turn].re);
            odd.re = ADD_PRODUCT(odd.re, folded[radix - q].re, roots[turn].im);
            odd.im = ADD_PRODUCT(odd.im, folded[radix - q].im, roots[turn].im);
        }
        x[k] = PLUS_I(even, odd);
        x[radix - k] = MINUS_I(even, odd);
    }
}

/* `x` and `folded` have room for `radix` points, and stay in registers if that is a constant. */
INLINED void TYPED(pass_)(const tt_lanes_pass *pass, point *work, int64_t points,
                          tt_lanes_ahead *ahead, int radix, point *x, point *folded)
{
    const int64_t span = pass->span;
    const root *roots = pass->roots, *twiddles = pass->twiddles;
    for (point *start = work; start < work + points; start += radix * span)
        for (int64_t j = 0; j < span; j++) {
            const root *twiddle = twiddles + j * (radix - 1);
#pragma GCC unroll 8
            for (int k = 0; k < radix; k++)
                x[k] = (point){start[j + k * span].re, start[j + k * span].im};
            if (radix == 2) {
                const point difference = MINUS(x[0], x[1]);
                x[0] = PLUS(x[0], x[1]);
                x[1] = difference;
            } else if (radix == 4) {
                TYPED(four_)(x, 1);
            } else if (radix == 8) {
                TYPED(eight_)(x);
            } else {
                TYPED(odd_)(x, radix, roots, folded);
            }
#pragma GCC unroll 8
            for (int k = 0; k < radix; k++) {
                const point y = j && k ? TIMES(x[k], twiddle[k - 1].re, twiddle[k - 1].im) : x[k];
                start[j + k * span].re = y.re;
                start[j + k * span].im = y.im;
            }
            fetch_ahead(ahead, radix);
        }
}

#define PASS(radix, room)                                                                          \
    do {                                                                                           \
        point x[room], folded[room];                                                               \
        TYPED(pass_)(pass, work, points, ahead, radix, x, folded);                                 \
    } while (0)

/* Points that are more than L1 holds are finished a part at a time. */
static void TYPED(passes_)(const tt_lanes_pass *pass, const tt_lanes_pass *end, point *work,
                           int64_t points, tt_lanes_ahead *ahead)
{
    enum { L1_BYTES = 24 << 10 };
    for (; pass < end; pass++) {
        switch (pass->radix) {
        case 2: PASS(2, 2); break;
        case 3: PASS(3, 3); break;
        case 4: PASS(4, 4); break;
        case 5: PASS(5, 5); break;
        case 7: PASS(7, 7); break;
        case 8: PASS(8, 8); break;
        default: PASS(pass->radix, TT_LANES_MOST_RADIX);
        }
        if (points * (int64_t)sizeof(point) <= L1_BYTES)
            continue;
        for (int64_t first = 0; first < points; first += pass->span)
            TYPED(passes_)(pass + 1, end, work + first, pass->span, ahead);
        return;
    }
}

/* Real lines ------------------------------------------------------------------------------------*/

/* Goes from the spectrum of the reals, taken in pairs as complex numbers, to their own; or back. */
INLINED void TYPED(untangle_)(const tt_lanes_plan *plan, bool forward)
{
    point *work = plan->work;
    const root *turns = plan->turns;
    const real half = forward ? (real)0.5 : 1;
    const int64_t points = plan->points;
    const int32_t *order = plan->order;
    const vector first = work->re, second = forward ? work->im : work[points].re;
    work[0] = forward ? (point){first + second, {0}} : (point){first - second, first + second};
    work[points] = (point){first - second, {0}};
    for (int64_t k = 1; 2 * k <= points; k++) {
        point *a = &work[forward ? order[k] : k],
              *b = &work[forward ? order[points - k] : points - k];
        const point sum = {(a->re + b->re) * half, (a->im - b->im) * half},
                    difference = {a->re - b->re, a->im + b->im},
                    turned = TIMES(difference, turns[k].re * half,
                                   turns[k].im * (forward ? half : -half));
        const point low = PLUS(sum, turned), high = {sum.re - turned.re, turned.im - sum.im};
        a->re = forward ? low.re : low.im;
        a->im = forward ? low.im : low.re;
        b->re = forward ? high.re : high.im;
        b->im = forward ? high.im : high.re;
    }
}

/* An odd length is transformed as a complex one. */
static void TYPED(complete_)(const tt_lanes_plan *plan, bool forward)
{
    point *work = plan->work;
    const int64_t points = plan->points;
    for (int64_t k = 0; forward && k < points; k++)
        work[k].im = (vector){0};
    for (int64_t k = 0; !forward && 2 * k < points; k++) {
        const vector re = work[k].re, im = k ? work[k].im : (vector){0};
        work[k] = (point){im, re};
        work[points - k] = (point){-im, re};
    }
}

/* Between memory and lanes ----------------------------------------------------------------------*/

#define EXCHANGE(v, s)                                                                             \
    UNROLLED                                                                                       \
    for (int k = 0; k < LANES; k++)                                                                \
        if ((s) < LANES && !(k & (s))) {                                                           \
            const vector lower = SHUFFLE((v)[k], (v)[(k + (s)) % LANES], LOWER, s);                \
            (v)[(k + (s)) % LANES] = SHUFFLE((v)[k], (v)[(k + (s)) % LANES], UPPER, s);            \
            (v)[k] = lower;                                                                        \
        }

INLINED void TYPED(transpose_)(vector v[LANES])
{
    EXCHANGE(v, 1)
    EXCHANGE(v, 2)
    EXCHANGE(v, 4)
    EXCHANGE(v, 8)
}

/* A run of elements of up to LANES lines, and the vectors that have its numbers. */
typedef struct {
    char *memory;
    int64_t line_step, step, elements, lines;
    int parts;
    bool streams;
    const int32_t *row;
    vector *work;
    real factor;
} TYPED(run_);
#define run TYPED(run_)

INLINED void TYPED(put_)(char *memory, vector value, bool streams)
{
    if (streams)
        STREAM(memory, value);
    else
        memcpy(memory, &value, sizeof value);
}

/* Each line is dense. The last square overlaps the one before, and spare lanes repeat a line. */
INLINED void TYPED(move_along_)(run r, bool loads, tt_lanes_ahead *ahead)
{
    const int64_t numbers = r.elements * r.parts;
    const bool streams =
        r.streams && VECTOR_BYTES == TT_CACHE_LINE &&
        ((uintptr_t)r.memory | (uint64_t)r.line_step | (uint64_t)numbers * sizeof(real)) %
                TT_CACHE_LINE ==
            0;
    for (int64_t next = 0; next < numbers; next += LANES) {
        const int64_t first = tt_min(next, numbers - LANES);
        char *line = r.memory + first * (int64_t)sizeof(real);
        vector v[LANES];
        UNROLLED
        for (int k = 0; k < LANES; line += ++k < r.lines && loads ? r.line_step : 0)
            if (loads)
                memcpy(&v[k], line, sizeof *v);
            else
                v[k] = r.work[r.row[first + k]] * r.factor;
        TYPED(transpose_)(v);
        UNROLLED
        for (int k = 0; k < LANES; k++)
            if (loads)
                r.work[r.row[first + k]] = v[k];
            else if (k < r.lines)
                TYPED(put_)(line + k * r.line_step, v[k], streams);
        fetch_ahead(ahead, LANES / 2);
    }
}

/* The lines lie side by side. Unless they are `full`, some lanes have none. */
INLINED void TYPED(move_across_)(run r, int parts, bool full, bool loads, tt_lanes_ahead *ahead)
{
    const bool streams =
        r.streams &&
        ((uintptr_t)r.memory | (uint64_t)r.step | (uint64_t)parts * VECTOR_BYTES) % TT_CACHE_LINE ==
            0;
    const int64_t bytes = r.lines * parts * (int64_t)sizeof(real);
    for (int64_t j = 0; j < r.elements; j++, r.memory += r.step, r.row += parts) {
        vector *re = &r.work[r.row[0]], *im = &r.work[r.row[parts - 1]], v[2];
        if (!loads) {
            const vector a = *re * r.factor, b = *im * r.factor;
            v[0] = parts == 1 ? a : SHUFFLE(a, b, IN_TURN, 0);
            v[1] = SHUFFLE(a, b, IN_TURN, 1);
        }
        UNROLLED
        for (int64_t k = 0; k < parts; k++) {
            char *memory = tt_advance(r.memory, k * VECTOR_BYTES), *value = (char *)&v[k];
            if (!full)
                copy_part(loads ? value : memory, loads ? memory : value, bytes - k * VECTOR_BYTES,
                          loads);
            else if (loads)
                memcpy(value, memory, VECTOR_BYTES);
            else
                TYPED(put_)(memory, v[k], streams);
        }
        if (loads) {
            *im = parts == 1 ? v[0] : SHUFFLE(v[0], v[1], EVERY_OTHER, 1);
            *re = parts == 1 ? v[0] : SHUFFLE(v[0], v[1], EVERY_OTHER, 0);
        }
        fetch_ahead(ahead, 1);
    }
}

/* Any other layout goes through rows in which the lines do lie side by side. */
INLINED void TYPED(move_apart_)(run r, int parts, bool loads, tt_lanes_ahead *ahead)
{
    enum { BATCH = 16 };
    const size_t size = (size_t)parts * sizeof(real);
    vector dense[2 * BATCH];
    run part = r;
    part.memory = (char *)dense;
    part.step = (int64_t)parts * VECTOR_BYTES;
    part.streams = false;
    for (int64_t first = 0; first < r.elements;
         first += BATCH, part.row += (int64_t)BATCH * parts) {
        part.elements = tt_min(BATCH, r.elements - first);
        if (!loads)
            TYPED(move_across_)(part, parts, true, false, ahead);
        for (int64_t k = 0; loads && r.lines < LANES && k < part.elements * parts; k++)
            dense[k] = (vector){0};
        for (int64_t i = 0; i < r.lines; i++) {
            char *memory = r.memory + i * r.line_step + first * r.step,
                 *lane = part.memory + (size_t)i * size;
#pragma GCC unroll 4
            for (int64_t j = 0; j < part.elements; j++, memory += r.step, lane += part.step)
                memcpy(loads ? lane : memory, loads ? memory : lane, size);
        }
        if (loads)
            TYPED(move_across_)(part, parts, true, true, ahead);
    }
}

INLINED void TYPED(move_by_rows_)(run r, int parts, bool loads, tt_lanes_ahead *ahead)
{
    if (r.line_step != parts * (int64_t)sizeof(real))
        TYPED(move_apart_)(r, parts, loads, ahead);
    else if (r.lines == LANES)
        TYPED(move_across_)(r, parts, true, loads, ahead);
    else
        TYPED(move_across_)(r, parts, false, loads, ahead);
}

INLINED void TYPED(move_)(const tt_lanes_plan *plan, const tt_lanes_side *side, run r, bool loads,
                          tt_lanes_ahead *ahead)
{
    const int64_t elements = plan->elements[!loads], *block = side->block;
    const char *corner = r.memory;
    r.parts = tt_parts_of(loads ? plan->transform.in : plan->transform.out);
    r.line_step = side->line_step;
    r.step = side->step;
    r.streams = side->streams;
    const int64_t size = r.parts * (int64_t)sizeof(real);
    for (int64_t first = 0; first < elements; first += side->length) {
        r.memory = tt_advance(corner, *block++ + first * r.step);
        r.elements = tt_min(side->length, elements - first);
        r.row = plan->row[!loads] + first * r.parts;
        if (r.step == size && r.elements * r.parts >= LANES)
            TYPED(move_along_)(r, loads, ahead);
        else if (r.parts == 2)
            TYPED(move_by_rows_)(r, 2, loads, ahead);
        else
            TYPED(move_by_rows_)(r, 1, loads, ahead);
    }
}

static void TYPED(transform_)(const tt_lanes_plan *plan, const tt_lanes_side side[2], int64_t lines,
                              double factor, tt_lanes_ahead *ahead)
{
    const bool forward = plan->transform.direction == TUTTI_FFT_FORWARD,
               halved = plan->points < plan->length,
               odd = plan->transform.in != plan->transform.out && !halved;
    if (ahead->count)
        ahead->rate = tt_divide_up(ahead->count << 8,
                                   tt_divide_up(lines, LANES) * plan->points * (plan->passes + 2));
    for (int64_t first = 0; first < lines; first += LANES) {
        run r = {.memory = tt_advance(side[TT_IN].corner, first * side[TT_IN].line_step),
                 .lines = tt_min(LANES, lines - first),
                 .work = plan->work,
                 .factor = (real)factor};
        TYPED(move_)(plan, &side[TT_IN], r, true, ahead);
        if (odd)
            TYPED(complete_)(plan, forward);
        if (halved && !forward)
            TYPED(untangle_)(plan, false);
        TYPED(passes_)(plan->pass, plan->pass + plan->passes, plan->work, plan->points, ahead);
        if (halved && forward)
            TYPED(untangle_)(plan, true);
        r.memory = tt_advance(side[TT_OUT].corner, first * side[TT_OUT].line_step);
        TYPED(move_)(plan, &side[TT_OUT], r, false, ahead);
    }
}

#undef real
