/* Reductions among a node's ranks. */
#include "collective/host/steps.h"

/* Where a rank's buffers are in its arena, or TT_STAGED for one that is not there. */
typedef struct {
    int64_t send, recv;
} whereabouts;

/* A slice that goes round the ranks stays in their caches, and fits in any stage. */
#define LONGEST_TURN (128 * TT_KIB)

static void combine(tutti_comm *comm, const tt_call *call, int64_t count, tt_arrays arrays)
{
    tt_number factor;
    tt_combine work = tt_combine_for(call, count, &factor);
    work.arrays = arrays;
    tt_cpu_combine(comm->session->cpu, &work);
}

/* One step: all ranks post their inputs, and each reduces what it needs. `bytes` spans the input.
 */
static tutti_status reduce_at_each(tutti_comm *comm, const tt_call *call, int64_t bytes)
{
    tt_board *board = &comm->board;
    const int me = comm->host.layout.local, ranks = comm->host.layout.near;
    const bool scattered = call->pattern == TT_REDUCE_SCATTER;
    const bool needed = call->pattern == TT_REDUCE
                            ? me != call->root
                            : me < ranks - 1 || tt_call_prefix(call) == TT_TOTAL;
    const int64_t size = tt_size_of(call->type);
    TT_TRY(tt_step_begin(comm, bytes > TT_POST_BYTES));
    char *mine = tt_board_payload(board, me, board->step, bytes);
    if (!scattered && needed)
        memcpy(mine, call->send.base, (size_t)bytes);
    for (int block = 0; scattered && block < ranks; block++)
        if (block != me && tt_block_count(&call->send, block))
            memcpy(mine + block * call->count * size,
                   tt_element(call, &call->send, tt_block_start(&call->send, block)),
                   (size_t)(tt_block_count(&call->send, block) * size));
    tt_step_post_payload(comm, needed ? bytes : 0);
    tt_step_hand_over(mine, needed ? bytes : 0);
    if (!tt_call_receives(call, me))
        return TUTTI_OK;

    const int sources = tt_call_sources(call, me, ranks), block = scattered ? me : 0;
    void *out = call->recv.base;
    for (int local = 0; local < sources; local++)
        board->in[local] =
            tt_board_payload(board, local, board->step, bytes) + block * call->count * size;
    board->in[me] = tt_element(call, &call->send, tt_block_start(&call->send, block));
    TT_TRY(tt_step_await_first(comm, sources));

    /* The first result of a scan is a copy, unless it has to be rounded or normalised. */
    if (sources == 1 && call->reduction != TUTTI_REDUCE_EXACT_SUM &&
        !tt_type_in(call->type, TT_SMALL_FAMILY))
        memmove(out, board->in[0], (size_t)bytes);
    else
        combine(comm, call, call->recv.count,
                (tt_arrays){.in = board->in, .out = &out, .inputs = sources, .outputs = 1});
    return TUTTI_OK;
}

/* A scan down the line of ranks, each of which reads one post. The first ones are soon free. */
static tutti_status scan_in_line(tutti_comm *comm, const tt_call *call, int64_t bytes)
{
    const tt_board *board = &comm->board;
    const int me = comm->host.layout.local;
    TT_TRY(tt_step_begin(comm, false));
    void *mine = tt_board_payload(board, me, board->step, bytes);
    const void *in[] = {me ? tt_board_payload(board, me - 1, board->step, bytes) : NULL,
                        call->send.base};
    if (me)
        TT_TRY(tt_step_await(comm, me - 1));
    combine(comm, call, call->count,
            (tt_arrays){.in = in + !me, .out = &mine, .inputs = me ? 2 : 1, .outputs = 1});
    if (tt_call_receives(call, me))
        memcpy(call->recv.base, call->pattern == TT_SCAN ? mine : in[0], (size_t)bytes);
    tt_step_post_payload(comm, bytes);
    return TUTTI_OK;
}

/* In a round, each rank reduces one slice, straight from every input into every output. A buffer
 * that the others cannot map is stood in for by its owner's stage, with slice j in row j. An
 * allreduce's result is not written to each such stage: their owners fetch it from its reducer's
 * stage of the next step. */
typedef struct {
    tutti_comm *comm;
    const tt_call *call;
    int me, ranks;
    bool scattered;
    int64_t size;
    tt_side slices; /* of the send buffer, this round */
    uint64_t step;  /* in which the round's inputs were posted */
    int64_t first;  /* how far earlier rounds have come: in the whole, or in each block */
} reduction_round;

static reduction_round first_round(tutti_comm *comm, const tt_call *call)
{
    return (reduction_round){.comm = comm,
                             .call = call,
                             .me = comm->host.layout.local,
                             .ranks = comm->host.layout.near,
                             .scattered = call->pattern == TT_REDUCE_SCATTER,
                             .size = tt_size_of(call->type)};
}

static void cut_slices(reduction_round *r, int64_t longest)
{
    const tt_call *call = r->call;
    const int64_t left = call->count - r->first;
    if (r->scattered) {
        r->slices = call->send;
        r->slices.count = tt_min(longest, left);
        r->slices.skipped += r->first;
    } else {
        r->slices =
            tt_slices(NULL, tt_min(longest * r->ranks, left), r->ranks, tt_call_grain(call));
    }
}

static int64_t slice_offset(const reduction_round *r, int slice)
{
    return (r->first + tt_block_start(&r->slices, slice)) * r->size;
}

static int64_t slice_count(const reduction_round *r, int slice)
{
    return r->scattered
               ? tt_clamp(tt_block_count(&r->call->send, slice) - r->first, 0, r->slices.count)
               : tt_block_count(&r->slices, slice);
}

static char *stage_row(const reduction_round *r, int owner, int slice)
{
    return tt_board_stage(&r->comm->board, owner, r->step) +
           slice * tt_round_up(r->slices.count * r->size, TT_CACHE_LINE);
}

static void copy_rows(const reduction_round *r, bool in)
{
    for (int slice = 0; slice < r->ranks; slice++) {
        const size_t bytes = (size_t)(slice_count(r, slice) * r->size);
        if (slice == r->me || bytes == 0)
            continue;
        if (in)
            memcpy(stage_row(r, r->me, slice), r->call->send.base + slice_offset(r, slice), bytes);
        else
            memcpy(r->call->recv.base + slice_offset(r, slice), stage_row(r, r->me, slice), bytes);
    }
}

static whereabouts posted_by(const reduction_round *r, int local)
{
    const tt_board *board = &r->comm->board;
    whereabouts where;
    memcpy(&where, tt_board_payload(board, local, r->step, sizeof where), sizeof where);
    return where;
}

static tutti_status find_slice(const reduction_round *r, int owner, bool send, char **address)
{
    const int64_t offset = slice_offset(r, r->me);
    if (owner == r->me) {
        *address = send ? r->call->send.base + offset
                        : r->call->recv.base + (r->scattered ? r->first * r->size : offset);
        return TUTTI_OK;
    }
    const int64_t buffer = send ? posted_by(r, owner).send : posted_by(r, owner).recv;
    if (buffer != TT_STAGED)
        return tt_step_reach(r->comm, owner, buffer + offset, slice_count(r, r->me) * r->size,
                             address);
    *address = stage_row(r, owner, r->me);
    return TUTTI_OK;
}

static tutti_status fetch_totals(const reduction_round *r)
{
    for (int k = 1; k < r->ranks; k++) {
        const int slice = (r->me + k) % r->ranks;
        TT_TRY(tt_step_await(r->comm, slice));
        if (slice_count(r, slice))
            memcpy(r->call->recv.base + slice_offset(r, slice),
                   tt_board_stage(&r->comm->board, slice, r->step + 1),
                   (size_t)(slice_count(r, slice) * r->size));
    }
    return TUTTI_OK;
}

static tutti_status reduce_my_slice(const reduction_round *r)
{
    tt_board *board = &r->comm->board;
    const int prefix = tt_call_prefix(r->call);
    int outputs = 0;
    bool fetched = false;
    char *address = NULL;
    if (slice_count(r, r->me) == 0)
        return TUTTI_OK;
    for (int k = 0; k < r->ranks; k++) {
        TT_TRY(find_slice(r, k, true, &address));
        board->in[k] = address;
        /* A total goes first to this rank's own output, from whose cache the others are copied. */
        const int owner = prefix == TT_TOTAL ? (r->me + k) % r->ranks : k;
        if (r->scattered ? owner != r->me : !tt_call_receives(r->call, owner)) {
            outputs += prefix != TT_TOTAL;
            continue;
        }
        if (r->call->pattern == TT_ALLREDUCE && owner != r->me &&
            posted_by(r, owner).recv == TT_STAGED) {
            fetched = true;
            continue;
        }
        TT_TRY(find_slice(r, owner, false, &address));
        board->out[outputs++] = address;
    }
    if (fetched)
        board->out[outputs++] = tt_board_stage(board, r->me, r->step + 1);
    combine(r->comm, r->call, slice_count(r, r->me),
            (tt_arrays){.in = board->in,
                        .out = board->out,
                        .inputs = r->ranks,
                        .outputs = outputs,
                        .prefix = prefix});
    return TUTTI_OK;
}

static tutti_status reduce_slices(tutti_comm *comm, const tt_call *call)
{
    tt_board *board = &comm->board;
    reduction_round r = first_round(comm, call);
    const int64_t grain = tt_call_grain(call);
    const int64_t row = board->stage_bytes / r.ranks / r.size / grain * grain;
    const bool written_by_others = !r.scattered && tt_call_receives(call, r.me);
    const bool read_by_others = call->pattern != TT_EXSCAN || r.me < r.ranks - 1;
    const whereabouts mine = {
        tt_heap_file_offset(comm->host.heap, call->send.base),
        written_by_others ? tt_heap_file_offset(comm->host.heap, call->recv.base) : 0};
    while (r.first < call->count) {
        TT_TRY(tt_step_begin(comm, mine.send == TT_STAGED || mine.recv == TT_STAGED));
        r.step = board->step;
        cut_slices(&r, row);
        if (mine.send == TT_STAGED && read_by_others)
            copy_rows(&r, true);
        memcpy(tt_board_payload(board, r.me, r.step, sizeof mine), &mine, sizeof mine);
        tt_step_post(comm);
        TT_TRY(tt_step_await_first(comm, r.ranks));

        bool staged = false;
        for (int local = 0; local < r.ranks; local++)
            staged |=
                posted_by(&r, local).send == TT_STAGED || posted_by(&r, local).recv == TT_STAGED;
        if (!staged)
            cut_slices(&r, call->count);
        TT_TRY(tt_step_begin(comm, staged));
        TT_TRY(tt_board_begin_writing(comm));
        TT_TRY(reduce_my_slice(&r));
        tt_step_post(comm);
        tt_board_end_writing(comm);
        if (mine.recv == TT_STAGED && call->pattern == TT_ALLREDUCE)
            TT_TRY(fetch_totals(&r));
        TT_TRY(tt_step_await_first(comm, r.ranks));
        if (mine.recv == TT_STAGED && call->pattern != TT_ALLREDUCE)
            copy_rows(&r, false);
        r.first += r.scattered ? r.slices.count : r.slices.end;
    }
    /* A rank that fails after its last post may reuse its input while another still reads it. */
    for (int local = 0; local < r.ranks; local++)
        TT_TRY(tt_board_vouch(comm, local));
    return TUTTI_OK;
}

/* Where inputs cannot be mapped, staging them all would send each cache line between cores twice.
 * Instead, a running total of slice j lies in the stage of rank j + 1. That rank starts it, and it
 * goes round the ranks, each adding its own input, until rank j completes it. */
static tutti_status rotate_slices(const reduction_round *r)
{
    tutti_comm *comm = r->comm;
    const tt_call *call = r->call;
    for (int turn = 0; turn < r->ranks; turn++) {
        const int slice = (r->me + 2 * r->ranks - 1 - turn) % r->ranks;
        const int64_t count = slice_count(r, slice);
        void *total = tt_board_stage(&comm->board, (slice + 1) % r->ranks, r->step);
        const void *in[] = {total, tt_advance(call->send.base, slice_offset(r, slice))};
        if (turn)
            TT_TRY(tt_step_await(comm, (r->me + r->ranks - 1) % r->ranks));
        TT_TRY(tt_step_begin(comm, false));
        if (r->scattered && slice == r->me)
            total = tt_element(call, &call->recv, r->first);
        combine(comm, call, count,
                (tt_arrays){.in = in + !turn, .out = &total, .inputs = turn ? 2 : 1, .outputs = 1});
        tt_step_post(comm);
    }
    for (int k = 0; k < r->ranks && !r->scattered && tt_call_receives(call, r->me); k++) {
        const int slice = (r->me + k) % r->ranks;
        TT_TRY(tt_step_await(comm, slice));
        if (slice_count(r, slice))
            memcpy(call->recv.base + slice_offset(r, slice),
                   tt_board_stage(&comm->board, (slice + 1) % r->ranks, r->step),
                   (size_t)(slice_count(r, slice) * r->size));
    }
    return TUTTI_OK;
}

/* Whether the ranks should pass partial results from one to the next: if some input cannot be
 * mapped, and waiting for turns on a core would not outweigh a turn's `bytes`. It takes a step that
 * all ranks wait for, after which no stage is in use. */
static tutti_status vote_on_turns(tutti_comm *comm, const tt_call *call, int64_t bytes,
                                  bool *chosen)
{
    enum { FOR = 1, AGAINST = 2 };
    const tt_board *board = &comm->board;
    const tt_layout *layout = &comm->host.layout;
    TT_TRY(tt_step_begin(comm, false));
    *tt_board_payload(board, layout->local, board->step, 1) =
        (char)((tt_heap_file_offset(comm->host.heap, call->send.base) < 0 ? FOR : 0) |
               (comm->session->crowded && bytes < 16 * TT_KIB ? AGAINST : 0));
    tt_step_post(comm);
    TT_TRY(tt_step_await_first(comm, layout->near));
    int votes = 0;
    for (int local = 0; local < layout->near; local++)
        votes |= *tt_board_payload(board, local, board->step, 1);
    *chosen = votes == FOR;
    return TUTTI_OK;
}

static tutti_status reduce_by_rotation(tutti_comm *comm, const tt_call *call, int64_t bytes)
{
    reduction_round r = first_round(comm, call);
    for (; r.first < call->count; r.first += r.scattered ? r.slices.count : r.slices.end) {
        bool chosen = false;
        TT_TRY(vote_on_turns(comm, call, bytes / r.ranks, &chosen));
        if (!chosen)
            return reduce_slices(comm, call);
        /* The stages of the round's last step are kept until all have read the totals. */
        r.step = comm->board.step + (uint64_t)r.ranks;
        cut_slices(&r, LONGEST_TURN / r.size);
        TT_TRY(rotate_slices(&r));
    }
    return TUTTI_OK;
}

/* Slices read long inputs sooner than a line does, if they can map them. */
static tutti_status scan_in_pieces(tutti_comm *comm, const tt_call *call, int64_t bytes)
{
    const int64_t size = tt_size_of(call->type);
    bool chosen = true;
    TT_TRY(bytes > 64 * TT_KIB ? vote_on_turns(comm, call, TT_POST_BYTES, &chosen) : TUTTI_OK);
    if (!chosen)
        return reduce_slices(comm, call);
    if (bytes <= TT_POST_BYTES)
        return scan_in_line(comm, call, bytes);
    for (int64_t first = 0; first < call->count; first += TT_POST_BYTES / size) {
        const tt_call part = tt_call_part(call, first, TT_POST_BYTES / size);
        TT_TRY(scan_in_line(comm, &part, part.count * size));
    }
    return TUTTI_OK;
}

/* A running total is stored at each turn, so it must lose nothing by that. */
static bool can_rotate(const tt_call *call)
{
    return tt_call_prefix(call) == TT_TOTAL && call->reduction != TUTTI_REDUCE_AVG &&
           call->reduction != TUTTI_REDUCE_EXACT_SUM && !tt_type_in(call->type, TT_SMALL_FAMILY);
}

tutti_status tt_near_reduce(tutti_comm *comm, const tt_call *call)
{
    const int ranks = comm->host.layout.near;
    const int64_t each = call->count * tt_size_of(call->type);
    const int64_t bytes = call->pattern == TT_REDUCE_SCATTER ? each * ranks : each;
    if (ranks > 4 && tt_call_scans_in_steps(call))
        return scan_in_pieces(comm, call, bytes);
    if (ranks > 5 && bytes >= 4 * TT_KIB * ranks && can_rotate(call))
        return reduce_by_rotation(comm, call, bytes);
    /* One step costs a reader all the inputs, and slices cost a second step. Where some ranks wait
     * for nobody, they run ahead meanwhile. */
    const int64_t most = call->pattern == TT_ALLREDUCE || call->pattern == TT_REDUCE_SCATTER
                             ? 4 * TT_KIB
                             : 32 * TT_KIB;
    return bytes <= 256 || each * (ranks - 1) <= most ? reduce_at_each(comm, call, bytes)
                                                      : reduce_slices(comm, call);
}
