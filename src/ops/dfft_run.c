/* Describes a distributed FFT as local FFTs with alltoalls between them.
 *
 * The ops write to two temporaries in turn, or to three if peers read an exchange's blocks while
 * the next op runs. The buffer of an exchange has the lower of its two axes outermost, so it is a
 * plain array while that axis is whole. While the higher is whole, each line is cut into the peers'
 * blocks.
 *
 * A large exchange between far ranks that is next to the grid in space goes in bands of the lower
 * axis, so that one band travels while the next is transformed. */
#include "ops/check.h"
#include "ops/dfft.h"
#include "ops/fft.h"

/* Where the data is, or is to go. */
typedef struct {
    tutti_view view;
    tt_blocking blocking;
    int axis; /* of the view, along which the blocks lie */
    bool own; /* it is work space, and not the caller's */
} station;

typedef struct {
    tutti_recorder *rec;
    const tutti_dfft *dfft;
    const char *site;
    tutti_fft_direction direction;
    unsigned flags;
    station at;
    uint64_t work[3]; /* made in the order of use, so that the next call's can take their places */
    int works, turn;
    int64_t work_bytes; /* of each temporary */
} journey;

static station dense_station(const tutti_view *like)
{
    const tutti_view view = tt_view_dense_like(like, 0);
    return (station){
        .view = view, .blocking.bytes = tt_view_count(&view) * tt_size_of(view.type), .own = true};
}

/* Each rank's share of axis `k`, with padding, while that is not whole. */
static int64_t rows_each(const tutti_dfft *dfft, int k)
{
    return tt_divide_up(dfft->stage[k].axis[tt_dfft_view_axis(dfft, k)].extent,
                        dfft->description.grid[k]);
}

/* The buffer of an exchange of `rows` rows between axes `k` and `k + 1`, of which `whole` is one.
 */
static station exchange_station(const tutti_dfft *dfft, int k, int whole, int64_t rows)
{
    const int low = tt_dfft_view_axis(dfft, k), high = low + 1, peers = dfft->description.grid[k];
    const int64_t length = tt_divide_up(dfft->stage[k + 1].axis[high].extent, peers);
    station s = {.view = dfft->stage[whole], .axis = high, .own = true};
    int64_t stride = tt_size_of(s.view.type);
    for (int a = s.view.axes - 1; a >= 0; a--)
        if (a != low) {
            s.view.axis[a].stride = stride;
            stride *= a == high ? length : s.view.axis[a].extent;
        }

    s.view.axis[low].stride = stride;
    s.blocking.bytes = peers * rows * stride;
    const int64_t gap = rows * stride - length * s.view.axis[high].stride;
    if (gap && s.view.axis[high].extent > length)
        s.blocking = (tt_blocking){length, gap, s.blocking.bytes};
    return s;
}

/* Gives a station that is about to be written its memory. */
static void settle(journey *j, station *to)
{
    if (!to->own)
        return;
    to->view.temp = j->work[j->turn++ % j->works];
    j->work_bytes = tt_max(j->work_bytes, to->blocking.bytes);
}

static tutti_view block_at(const station *s, int axis, int64_t block, int64_t length)
{
    tutti_view view = s->view;
    tutti_axis *cut = &view.axis[axis];
    view.data = tt_advance(view.data, block * (length * cut->stride + s->blocking.gap));
    cut->extent = tt_clamp(cut->extent - block * length, 0, length);
    cut->offset += block * length;
    return view;
}

/* At most one side is in blocks, each of which then takes a copy of its own. */
static tutti_status add_copies(journey *j, station to)
{
    const station from = j->at, *cut = from.blocking.length ? &from : &to;
    const int64_t extent = tt_view_count(&to.view) ? to.view.axis[cut->axis].extent : 0,
                  length = cut->blocking.length ? cut->blocking.length : extent;
    settle(j, &to);
    j->at = to;
    for (int64_t block = 0; block * length < extent; block++) {
        tt_op op = {.kind = TT_OP_COPY,
                    .site = j->site,
                    .copy = {.from = block_at(&from, cut->axis, block, length),
                             .to = block_at(&to, cut->axis, block, length)}};
        TT_TRY(tt_recorder_add(j->rec, "dfft", &op));
    }
    return TUTTI_OK;
}

/* The scale goes with axis 0, whose output is never in blocks. */
static tt_fft fft_between(const journey *j, const station *from, const station *to, unsigned axes)
{
    const tutti_dfft_description *d = &j->dfft->description;
    const bool scales =
        (j->flags & TUTTI_FFT_NORMALIZE) && (axes & TUTTI_AXIS(tt_dfft_view_axis(j->dfft, 0)));
    int64_t points = 1;
    for (int a = 0; a < d->axes && scales; a++)
        points *= d->extent[a];
    return (tt_fft){.in = from->view,
                    .out = to->view,
                    .axes = axes,
                    .direction = j->direction,
                    .scale = 1 / (double)points,
                    .overwrites = from->own || (j->flags & TUTTI_FFT_OVERWRITE_INPUT),
                    .consumes = from->own,
                    .blocking = {from->blocking, to->blocking}};
}

static tutti_status add_fft(journey *j, station to, unsigned axes)
{
    settle(j, &to);
    tt_op op = {.kind = TT_OP_FFT, .site = j->site, .fft = fft_between(j, &j->at, &to, axes)};
    j->at = to;
    if (tt_view_count(&to.view) == 0)
        return TUTTI_OK;
    op.fft.overwrites |= tt_view_overlap(&op.fft.in, &op.fft.out);
    return tt_recorder_add(j->rec, "dfft", &op);
}

/* Takes the data to a station, and transforms `axes` on the way. Blocks lie along the lowest of
 * those, which is the last of a forward transform and the first of an inverse. */
static tutti_status add_leg(journey *j, station to, unsigned axes)
{
    const station from = j->at, *cut = from.blocking.length ? &from : &to;
    if (!axes || !cut->blocking.length)
        return axes ? add_fft(j, to, axes) : add_copies(j, to);
    const bool packs = cut == &to;
    const unsigned blocked = TUTTI_AXIS(cut->axis), rest = axes & ~blocked;
    const station dense = dense_station(&cut->view);
    const tt_fft fft =
        fft_between(j, packs && rest ? &dense : &from, !packs && rest ? &dense : &to, blocked);
    if (!tt_fft_can_be_lines(j->rec->session->backend, &fft, cut->axis)) {
        TT_TRY(packs ? add_fft(j, dense, axes) : add_copies(j, dense));
        return packs ? add_copies(j, to) : add_fft(j, to, axes);
    }
    if (!rest)
        return add_fft(j, to, axes);
    TT_TRY(add_fft(j, dense, packs ? rest : blocked));
    return add_fft(j, to, packs ? blocked : rest);
}

static tutti_view whole_buffer(const station *s)
{
    tutti_view view =
        tutti_view_array(NULL, s->view.type, s->blocking.bytes / tt_size_of(s->view.type));
    view.temp = s->view.temp;
    return view;
}

static void size_work_space(const journey *j)
{
    /* A rank that holds nothing sends padding that no op has written. */
    for (int w = 0; w < j->works; w++)
        j->rec->open.temps.at[tt_temp_index(j->work[w])] =
            (tt_temp){.bytes = j->work_bytes, .written = true};
}

/* Other transforms have exchanges of the same size, so the ranks also compare which this is. */
static tutti_status sign_exchange(const journey *j, tutti_status added)
{
    const tutti_dfft_description *d = &j->dfft->description;
    const int64_t terms[] = {
        d->extent[0], d->extent[1], d->extent[2],  d->type,
        d->fields,    d->grid[0],   d->transposed, j->flags & TUTTI_FFT_NORMALIZE};
    TT_TRY(added);
    j->rec->open.ops.at[j->rec->open.ops.count - 1].collective.transform =
        (uint16_t)(tt_hash_bytes(0, terms, sizeof terms) << 2 | 2 |
                   (j->direction != TUTTI_FFT_FORWARD));
    return TUTTI_OK;
}

static tutti_status add_exchange(journey *j, int k, int whole)
{
    const station from = j->at;
    j->at = exchange_station(j->dfft, k, whole, rows_each(j->dfft, k));
    settle(j, &j->at);
    size_work_space(j);
    return sign_exchange(j, tutti_alltoall(tutti_at(j->rec, j->site), j->dfft->along[k],
                                           whole_buffer(&from), whole_buffer(&j->at)));
}

static tutti_status add_work_space(journey *j)
{
    for (int w = 0; w < j->works; w++) {
        tutti_view temp = tutti_view_array(NULL, TUTTI_U8, 0);
        TT_TRY(tt_program_add_temp(&j->rec->open, &temp, &temp));
        j->work[w] = temp.temp;
    }
    j->turn = 0;
    j->work_bytes = 0;
    return TUTTI_OK;
}

/* The rows in a band of the exchange along dimension `k`, or 0 if it goes whole. All its ranks get
 * the same answer. With at least 4 bands, their work space is no larger than the data. */
static int64_t band_rows(const tutti_dfft *dfft, int k)
{
    enum { FEWEST_BANDS = 4, MOST_BANDS = 8, FEWEST_ELEMENTS = 1 << 20 };
    const int64_t rows = rows_each(dfft, k);
    const station whole = exchange_station(dfft, k, k, rows);
    const bool next_to_space = k == dfft->description.axes - 2 || !dfft->along[k + 1];
    return next_to_space && dfft->along[k]->data->layout.islands > 1 && rows >= FEWEST_BANDS &&
                   whole.blocking.bytes / tt_size_of(whole.view.type) >= FEWEST_ELEMENTS
               ? tt_divide_up(rows, MOST_BANDS)
               : 0;
}

/* Between a band, in which the peers' blocks lie end to end, and its places in the whole buffer. */
static tutti_status exchange_band(journey *band, int k, const station *whole, int64_t first)
{
    const int peers = band->dfft->description.grid[k];
    const tutti_view part = whole_buffer(&band->at), all = whole_buffer(whole);
    const int64_t each = part.axis[0].extent / peers, pitch = all.axis[0].extent / peers;
    int64_t *table = calloc(3 * (size_t)peers, sizeof *table);
    if (!table)
        return tt_out_of_memory("the blocks of an exchange");
    int64_t *in_part = table + peers, *in_all = in_part + peers;
    for (int peer = 0; peer < peers; peer++) {
        table[peer] = each;
        in_part[peer] = peer * each;
        in_all[peer] = peer * pitch + first * (pitch / rows_each(band->dfft, k));
    }
    const tutti_blocks of_part = {table, in_part}, of_all = {table, in_all};
    tutti_recorder *rec = tutti_at(band->rec, band->site);
    tutti_comm *comm = band->dfft->along[k];
    size_work_space(band);
    const tutti_status status = band->direction == TUTTI_FFT_FORWARD
                                    ? tutti_alltoallv(rec, comm, part, of_part, all, of_all)
                                    : tutti_alltoallv(rec, comm, all, of_all, part, of_part);
    free(table);
    return sign_exchange(band, status);
}

/* All between the grid in `space` and the buffer in which axis `k` is whole, which is where an
 * inverse is and a forward transform ends. The bands take turns at two work spaces. */
static tutti_status add_bands(journey *j, int k, int64_t height, const tutti_view *space)
{
    const tutti_dfft *dfft = j->dfft;
    const bool forward = j->direction == TUTTI_FFT_FORWARD;
    const int low = tt_dfft_view_axis(dfft, k);
    const unsigned axes = TUTTI_AXIS(space->axes) - TUTTI_AXIS(low + 1);
    const int64_t rows = rows_each(dfft, k);
    if (forward) {
        j->at = exchange_station(dfft, k, k, rows);
        settle(j, &j->at);
    }
    size_work_space(j);
    journey bands[2] = {*j, *j};
    TT_TRY(add_work_space(&bands[0]));
    TT_TRY(add_work_space(&bands[1]));
    for (int64_t first = 0; first < rows; first += height) {
        journey *band = &bands[first / height % 2];
        const int64_t count = tt_min(height, rows - first);
        const station outside = {
            .view = block_at(&(station){.view = *space}, low, first / height, height)};
        station inside = exchange_station(dfft, k, k + 1, count);
        inside.view.axis[low].extent = outside.view.axis[low].extent;
        band->turn = 0;
        band->at = forward ? outside : inside;
        settle(band, &band->at);
        TT_TRY(forward ? add_leg(band, inside, axes) : TUTTI_OK);
        TT_TRY(exchange_band(band, k, &j->at, first));
        TT_TRY(forward ? TUTTI_OK : add_leg(band, outside, axes));
        size_work_space(band);
    }
    return TUTTI_OK;
}

static bool is_in_the_way(const tutti_view *in, const tutti_view *out)
{
    return tt_view_overlap(in, out) &&
           !(in->type == out->type ? tt_view_same_place(in, out)
                                   : tt_view_same_lines(in, out, in->axes - 1));
}

/* Going forward, the whole axis moves down from the last to 0, and each is transformed in its turn.
 * For a spectrum that is not transposed, it then moves up again. An inverse retraces that. */
static tutti_status add_ops(journey *j, const tutti_view *out)
{
    const tutti_dfft *dfft = j->dfft;
    const int last = dfft->description.axes - 1,
              moves = (dfft->description.transposed ? 1 : 2) * last;
    const int step = j->direction == TUTTI_FFT_FORWARD ? 1 : -1;
    const tutti_view in = j->at.view;
    unsigned axes = 0;
    for (int move = 0, at = step > 0 ? 0 : moves; move <= moves; move++, at += step) {
        const int whole = abs(last - at), next = abs(last - at - step),
                  k = whole < next ? whole : next;
        axes |= at <= last ? TUTTI_AXIS(tt_dfft_view_axis(dfft, whole)) : 0;
        if (move == moves || !dfft->along[k])
            continue;
        const int64_t band = tt_min(at, at + step) < last ? band_rows(dfft, k) : 0;
        if (step < 0 || !band)
            TT_TRY(add_leg(j, exchange_station(dfft, k, whole, rows_each(dfft, k)), axes));
        if (step < 0 && band)
            return add_bands(j, k, band, out);
        TT_TRY(band ? add_bands(j, k, band, &in) : add_exchange(j, k, next));
        axes = 0;
    }
    if (!j->at.own && is_in_the_way(&j->at.view, out))
        TT_TRY(add_copies(j, dense_station(&j->at.view)));
    return add_leg(j, (station){.view = *out}, axes);
}

static tutti_status check_side(const journey *j, const tutti_view *view, int side)
{
    const char *name = side == TT_IN ? "in" : "out";
    const bool in_space = (side == TT_IN) == (j->direction == TUTTI_FFT_FORWARD);
    const unsigned use = side == TT_OUT                         ? TT_WRITTEN
                         : j->flags & TUTTI_FFT_OVERWRITE_INPUT ? TT_READ | TT_WRITTEN
                                                                : TT_READ;
    const tutti_view wanted = j->dfft->side[in_space ? TUTTI_SPACE : TUTTI_SPECTRUM];
    char shapes[2][TT_SHAPE_TEXT_BYTES];
    tt_buffer buffer;
    TT_TRY(tt_check_view(j->rec, view, name, use, &buffer));
    if (view->type == wanted.type && tt_view_same_shape(view, &wanted))
        return TUTTI_OK;
    return tt_fail(TUTTI_ERR_ARGUMENT,
                   "`%s` is %s %s, and this rank's box in %s is %s %s; tutti_dfft_view makes that",
                   name, tt_view_shape_text(view, shapes[0]), tt_types[view->type].name,
                   in_space ? "space" : "the spectrum", tt_view_shape_text(&wanted, shapes[1]),
                   tt_types[wanted.type].name);
}

static tutti_status describe(journey *j, const tutti_recorder *given, const tutti_view *out)
{
    /* The peers hear of a refusal through the communicators that the list is known to use. */
    for (int k = 0; k < 2; k++) {
        tt_party *party = NULL;
        if (j->dfft->along[k])
            TT_TRY(tt_program_party(&j->rec->open, j->dfft->along[k], &party));
        if (party)
            party->collectives = true;
    }
    if (given != j->rec)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`rec` is not the recorder of `dfft`'s communicator");
    TT_TRY(tt_check_fft_request(j->direction, j->flags));
    TT_TRY(check_side(j, &j->at.view, TT_IN));
    TT_TRY(check_side(j, out, TT_OUT));
    j->works = j->dfft->works;
    TT_TRY(add_work_space(j));
    TT_TRY(add_ops(j, out));
    size_work_space(j);
    return TUTTI_OK;
}

tutti_status tutti_dfft_run(tutti_recorder *rec, const tutti_dfft *dfft, tutti_view in,
                            tutti_view out, tutti_fft_direction direction, unsigned flags)
{
    tutti_recorder *own = dfft ? dfft->comm->session->recorder : rec;
    if (!own)
        return tt_fail(TUTTI_ERR_ARGUMENT, "dfft: `rec` and `dfft` are NULL");
    tt_op end = {.kind = TT_OP_NONE, .site = tt_take_site(rec ? rec : own)};
    if (!dfft)
        return tt_submit(own, "dfft", &end, tt_fail(TUTTI_ERR_ARGUMENT, "`dfft` is NULL"));
    journey j = {.rec = own,
                 .dfft = dfft,
                 .site = end.site,
                 .direction = direction,
                 .flags = flags,
                 .at.view = in};
    TT_TRY(tutti_group_begin(tutti_at(own, end.site), NULL));
    return tt_end_call(own, tt_submit(own, "dfft", &end, describe(&j, rec, &out)));
}
