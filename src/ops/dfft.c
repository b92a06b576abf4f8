/* Making distributed FFTs: the ranks' agreement, the process grid and the boxes. */
#include "ops/dfft.h"

#include "record/recorder.h"
#include "tutti/memory.h"

/* Blocks have one length, so that an exchange is a plain alltoall. The last are short or empty. */
static tutti_range block_of(int64_t length, int parts, int part, int64_t total)
{
    const int64_t each = tt_divide_up(length, parts), begin = tt_min(part * each, length);
    return (tutti_range){begin, tt_min(each, length - begin), total};
}

/* A rank's box while an axis is whole. Once the last axis is transformed, it is a spectrum's. */
static tutti_box box_at(const tutti_dfft *dfft, tutti_domain domain, int whole, int rank)
{
    const tutti_dfft_description *d = &dfft->description;
    const int place[2] = {rank / d->grid[1], rank % d->grid[1]};
    tutti_box box = {.type = domain == TUTTI_SPACE ? d->type : tt_complex_type(d->type),
                     .axes = d->axes,
                     .count = d->fields};
    for (int a = 0; a < d->axes; a++) {
        const int64_t total = d->extent[a],
                      length = a == d->axes - 1 && box.type != d->type ? total / 2 + 1 : total;
        const int dimension = a > (a < whole ? 0 : 1);
        box.range[a] = a == whole ? block_of(length, 1, 0, total)
                                  : block_of(length, d->grid[dimension], place[dimension], total);
        box.count *= box.range[a].count;
    }
    return box;
}

tutti_box tutti_dfft_box(const tutti_dfft *dfft, tutti_domain domain, int rank)
{
    if (!dfft || (unsigned)domain > TUTTI_SPECTRUM || rank < 0 || rank >= dfft->comm->size)
        return (tutti_box){.count = -1};
    const bool transposed = domain == TUTTI_SPECTRUM && dfft->description.transposed;
    return box_at(dfft, domain, transposed ? 0 : dfft->description.axes - 1, rank);
}

static tutti_view shape_of(const tutti_dfft *dfft, const tutti_box *box)
{
    const int fields = dfft->description.fields;
    tutti_view view = {.type = box->type,
                       .axes = tt_dfft_view_axis(dfft, box->axes),
                       .axis = {{fields, 0, 0, fields}}};
    for (int a = 0; a < box->axes; a++)
        view.axis[tt_dfft_view_axis(dfft, a)] =
            (tutti_axis){box->range[a].count, 0, box->range[a].begin, box->range[a].total};
    return tt_view_dense_like(&view, 0);
}

static const char *find_unfit(const tutti_view *array, const tutti_box *box)
{
    tt_footprint footprint;
    const char *fault = tt_view_measure(array, &footprint);
    if (fault)
        return fault;
    if (box->count < 0)
        return "tutti_dfft_view got a NULL `dfft`, or a `domain` that is not a tutti_domain";
    const bool as_reals =
        tt_type_in(box->type, TT_REAL_FAMILY) && array->type == tt_complex_type(box->type);
    if (array->type != box->type && !as_reals)
        return "tutti_dfft_view got an array whose type is not the box's";
    if (!footprint.dense || array->live)
        return "tutti_dfft_view needs elements that lie side by side, with no live count";
    return footprint.count * (as_reals ? 2 : 1) < box->count
               ? "tutti_dfft_view got an array that is shorter than the box's count"
               : NULL;
}

tutti_view tutti_dfft_view(const tutti_dfft *dfft, tutti_domain domain, tutti_view array)
{
    const tutti_box box = tutti_dfft_box(dfft, domain, dfft ? dfft->comm->rank : 0);
    array.fault = find_unfit(&array, &box);
    if (array.fault || !dfft)
        return array;
    tutti_view view = dfft->side[domain];
    view.data = array.data;
    view.temp = array.temp;
    return view;
}

tutti_status tutti_dfft_alloc(const tutti_dfft *dfft, tutti_domain domain, tutti_view *view)
{
    TT_REQUIRE(dfft);
    TT_REQUIRE(view);
    const tutti_box box = tutti_dfft_box(dfft, domain, dfft->comm->rank);
    if (box.count < 0)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `domain` is %d, which is not a tutti_domain",
                       __func__, (int)domain);
    TT_TRY(tutti_alloc(dfft->comm, box.type, box.count, view));
    *view = tutti_dfft_view(dfft, domain, *view);
    return TUTTI_OK;
}

tutti_view tutti_dfft_temp(const tutti_dfft *dfft, tutti_domain domain)
{
    const tutti_box box = tutti_dfft_box(dfft, domain, dfft ? dfft->comm->rank : 0);
    if (!dfft || box.count < 0)
        return (tutti_view){
            .fault = "tutti_dfft_temp got a NULL `dfft`, or a `domain` that is not a tutti_domain"};
    return tutti_dfft_view(dfft, domain,
                           tutti_temp(dfft->comm->session->recorder, box.type, box.count));
}

static tutti_status check_sizes(const tutti_dfft_description *d, int ranks)
{
    /* Padding makes a rank's blocks at most `ranks` times the grid. */
    int64_t room = TT_MAX_SPAN / tt_size_of(TUTTI_C128) / ranks / tt_max(d->fields, 1);
    for (int a = 0; a < d->axes; a++) {
        if (d->extent[a] < 1)
            return tt_fail(TUTTI_ERR_ARGUMENT,
                           "tutti_dfft_create: `extent[%d]` is %lld; it must be at least 1", a,
                           (long long)d->extent[a]);
        room /= d->extent[a];
    }
    return room ? TUTTI_OK
                : tt_fail(TUTTI_ERR_ARGUMENT, "tutti_dfft_create: the grid's size overflows");
}

/* Rank 0 has the largest boxes. It passes over one for each axis, and again for each exchange. */
static double cost_of(const tutti_dfft *dfft)
{
    const tutti_dfft_description *d = &dfft->description;
    double elements = 0;
    for (int whole = 0; whole < d->axes; whole++)
        elements += (double)box_at(dfft, TUTTI_SPECTRUM, whole, 0).count;
    return elements * (d->axes + (d->grid[0] > 1) + (d->grid[1] > 1));
}

/* Takes the cheapest grid that has the caller's numbers. Slabs along axis 0 win unless they are
 * clearly dearer, since they have the longest rows. */
static tutti_status choose_grid(tutti_dfft *dfft)
{
    const int ranks = dfft->comm->size, *wanted = dfft->description.grid;
    const bool flat = dfft->description.axes == 2;
    tutti_dfft trial = *dfft, best = {0};
    int *grid = trial.description.grid;
    for (grid[1] = 1; grid[1] <= (flat ? 1 : ranks); grid[1]++) {
        grid[0] = ranks / grid[1];
        if (ranks % grid[1] == 0 && (!wanted[0] || wanted[0] == grid[0]) &&
            (!wanted[1] || wanted[1] == grid[1]) &&
            (!best.comm || cost_of(&trial) < 0.9 * cost_of(&best)))
            best = trial;
    }
    if (!best.comm)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "tutti_dfft_create: `grid` is %d x %d; its product must be the %d ranks%s",
                       wanted[0], wanted[1], ranks,
                       flat ? ", and with 2 axes only axis 0 is shared" : "");
    *dfft = best;
    return TUTTI_OK;
}

static tutti_status describe(const tutti_dfft_description *given, tutti_dfft *dfft)
{
    tutti_dfft_description *d = &dfft->description;
    *d = *given;
    if (d->axes != 2 && d->axes != 3)
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_dfft_create: `axes` is %d; it must be 2 or 3",
                       d->axes);
    if (!tt_type_valid(d->type) || !tt_type_in(d->type, TT_REAL_FAMILY | TT_COMPLEX_FAMILY))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "tutti_dfft_create: `type` must be f32, f64, c64 or c128");
    if (d->fields < 0)
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_dfft_create: `fields` is %d, which is negative",
                       d->fields);
    TT_TRY(check_sizes(d, dfft->comm->size));
    d->fields += d->fields == 0;
    d->transposed = d->transposed != 0;
    if (d->axes == 2)
        d->extent[2] = 0;
    return choose_grid(dfft);
}

static tutti_status compare(const tutti_dfft_description *first,
                            const tutti_dfft_description *other, int rank)
{
#define MEMBER(name)                                                                               \
    {                                                                                              \
#name, first->name, other->name                                                            \
    }
    const struct {
        const char *name;
        long long first, other;
    } members[] = {MEMBER(axes),   MEMBER(extent[0]), MEMBER(extent[1]), MEMBER(extent[2]),
                   MEMBER(fields), MEMBER(grid[0]),   MEMBER(transposed)};
#undef MEMBER
    if (first->type != other->type)
        return tt_fail(
            TUTTI_ERR_MISMATCH,
            "ranks disagree on tutti_dfft_create: `type` is %s on rank 0 and %s on rank %d",
            tt_types[first->type].name, tt_types[other->type].name, rank);
    for (size_t m = 0; m < TT_COUNT_OF(members); m++)
        if (members[m].first != members[m].other)
            return tt_fail(
                TUTTI_ERR_MISMATCH,
                "ranks disagree on tutti_dfft_create: `%s` is %lld on rank 0 and %lld on rank %d",
                members[m].name, members[m].first, members[m].other, rank);
    return TUTTI_OK;
}

/* `refusal` is this rank's error so far. All ranks return an error, or none does. */
static tutti_status agree(const tutti_dfft *dfft, tutti_status refusal)
{
    tutti_comm *comm = dfft->comm;
    tutti_dfft_description *all = calloc((size_t)comm->size, sizeof *all);
    if (refusal == TUTTI_OK && !all)
        refusal = tt_out_of_memory("the ranks' descriptions");
    tt_ledger_add(&comm->ledger, (tt_signature){.call = TT_CALL_DFFT}, "tutti_dfft_create");
    tutti_status status = tt_agree_on_error(comm, refusal);
    if (status == TUTTI_OK)
        status = tt_comm_fail(comm, tt_host_allgather(comm, &dfft->description, sizeof *all, all));
    for (int r = 1; all && r < comm->size && status == TUTTI_OK; r++)
        status = compare(all, &all[r], r);
    free(all);
    return status;
}

static tutti_status connect(tutti_dfft *dfft)
{
    tutti_comm *comm = dfft->comm;
    const int *grid = dfft->description.grid;
    if (grid[0] > 1 && grid[1] > 1) {
        TT_TRY(tutti_comm_split(comm, comm->rank % grid[1], 0, &dfft->along[0]));
        return tutti_comm_split(comm, comm->rank / grid[1], 0, &dfft->along[1]);
    }
    if (comm->size > 1)
        dfft->along[grid[1] > 1] = comm;
    return TUTTI_OK;
}

static void plan_boxes(tutti_dfft *dfft)
{
    for (tutti_domain domain = TUTTI_SPACE; domain <= TUTTI_SPECTRUM; domain++) {
        const tutti_box box = tutti_dfft_box(dfft, domain, dfft->comm->rank);
        dfft->side[domain] = shape_of(dfft, &box);
    }
    for (int whole = 0; whole < dfft->description.axes; whole++) {
        const tutti_box box = box_at(dfft, TUTTI_SPECTRUM, whole, dfft->comm->rank);
        dfft->stage[whole] = shape_of(dfft, &box);
    }
    /* An exchange has about the size of rank 0's box. A wrong guess costs only a copy. */
    const tutti_box largest = box_at(dfft, TUTTI_SPECTRUM, 0, 0);
    dfft->works = 2;
    for (int k = 0; k < 2; k++)
        if (dfft->along[k] &&
            tt_exchange_is_read_in_place(dfft->along[k], largest.count * tt_size_of(largest.type)))
            dfft->works = 3;
}

static void disconnect(const tutti_dfft *dfft, tt_error *error)
{
    for (int k = 1; k >= 0; k--)
        if (dfft->along[k] != dfft->comm)
            tt_error_keep(error, tutti_comm_destroy(dfft->along[k]));
}

tutti_status tutti_dfft_create(tutti_comm *comm, const tutti_dfft_description *description,
                               tutti_dfft **result)
{
    TT_REQUIRE(comm);
    TT_TRY(tt_comm_check(comm));
    TT_TRY(tt_require_closed(comm->session->recorder, __func__));
    tutti_dfft dfft = {.comm = comm}, *made = malloc(sizeof *made);
    tutti_status refusal = TUTTI_OK;
    if (!description || !result)
        refusal = tt_fail(TUTTI_ERR_ARGUMENT, "tutti_dfft_create: `%s` is NULL",
                          description ? "dfft" : "description");
    else if (!made)
        refusal = tt_out_of_memory("a distributed FFT");
    else
        refusal = describe(description, &dfft);
    tt_error error = {0};
    tt_error_keep(&error, agree(&dfft, refusal));
    if (error.status == TUTTI_OK)
        tt_error_keep(&error, connect(&dfft));
    if (error.status == TUTTI_OK && made && result) {
        plan_boxes(&dfft);
        *made = dfft;
        *result = made;
        comm->transforms++;
        return TUTTI_OK;
    }
    disconnect(&dfft, &error);
    free(made);
    return tt_error_raise(&error);
}

tutti_status tutti_dfft_destroy(tutti_dfft *dfft)
{
    if (!dfft)
        return TUTTI_OK;
    TT_TRY(tt_require_closed(dfft->comm->session->recorder, __func__));
    tt_error error = {0};
    disconnect(dfft, &error);
    dfft->comm->transforms--;
    free(dfft);
    return tt_error_raise(&error);
}
