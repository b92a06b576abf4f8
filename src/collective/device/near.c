/* A collective among the ranks that share a GPU. They would only compete for it, so the leader does
 * all the work, in one kernel, on everybody's buffers. The others tell it where those are, raise a
 * flag when their queues get there, and wait for its answer. */
#include "collective/device/device_comm.h"

#include "collective/device/imports.h"
#include "collective/team.h"

/* A follower tells the leader this for each part. For a v-form, four tables follow: the starts and
 * the counts of its blocks on each side. */
typedef struct {
    tt_far_pointer send, recv;
} buffers;

enum { PART_WORDS = sizeof(buffers) / sizeof(int64_t), TABLES = 4 };

/* All ranks' buffers for one part, as the leader sees them. */
typedef struct {
    const tt_call *call;
    tt_device_comm *gpu;
    int ranks;
    tt_side send[TT_MAX_SHARERS], recv[TT_MAX_SHARERS];
} meeting;

static tutti_status describe(const tt_fabric *fabric, const tt_call *call, const tt_part *parts,
                             int count, int64_t *words)
{
    const tt_pattern_info *pattern = &tt_patterns[call->pattern];
    const size_t ranks = (size_t)fabric->layout.near;
    for (int p = 0; p < count; p++, words += PART_WORDS) {
        TT_TRY(tt_heap_export(fabric->heap, parts[p].send, &((buffers *)words)->send));
        TT_TRY(tt_heap_export(fabric->heap, parts[p].recv, &((buffers *)words)->recv));
    }
    for (int k = 0; call->ragged && k < (int)ranks; k++, words++) {
        const int sent = pattern->send.blocks ? k : 0, received = pattern->recv.blocks ? k : 0;
        words[0] = tt_block_start(&call->send, sent);
        words[ranks] = tt_block_count(&call->send, sent);
        words[2 * ranks] = tt_block_start(&call->recv, received);
        words[3 * ranks] = tt_block_count(&call->recv, received);
    }
    return TUTTI_OK;
}

/* Sets what all parts have in common. */
static void learn_blocks(meeting *m, int local, const int64_t *words)
{
    const int64_t *table = words + PART_WORDS;
    const size_t ranks = (size_t)m->ranks;
    m->send[local] = m->call->send;
    m->recv[local] = m->call->recv;
    if (m->call->ragged) {
        m->send[local] = (tt_side){.count = INT64_MAX, .offsets = table, .counts = table + ranks};
        m->recv[local] = (tt_side){
            .count = INT64_MAX, .offsets = table + 2 * ranks, .counts = table + 3 * ranks};
    }
}

static tutti_status list_moves(const meeting *m)
{
    const tt_call *call = m->call;
    const tt_pattern_info *pattern = &tt_patterns[call->pattern];
    for (int from = 0; from < m->ranks; from++)
        for (int to = 0; to < m->ranks && tt_call_sends(call, from); to++) {
            if (!tt_call_receives(call, to))
                continue;
            const int sent = pattern->send.blocks ? to : 0,
                      received = pattern->recv.blocks ? from : 0;
            const tt_move move = {
                tt_element(call, &m->recv[to], tt_block_start(&m->recv[to], received)),
                tt_element(call, &m->send[from], tt_block_start(&m->send[from], sent)),
                tt_block_count(&m->send[from], sent) * tt_size_of(call->type),
                1,
                0,
                0};
            if (move.bytes && move.to != move.from)
                TT_TRY(tt_push(&m->gpu->moves, move));
        }
    return TUTTI_OK;
}

/* A reduce-scatter has a row for each block. `step` has the count for one of the call's elements.
 */
static tutti_status list_rows(const meeting *m, const tt_combine *step)
{
    const tt_call *call = m->call;
    const int rows = call->pattern == TT_REDUCE_SCATTER ? m->ranks : 1,
              outputs = step->arrays.outputs;
    TT_TRY(tt_reserve(&m->gpu->table,
                      m->gpu->table.count + (size_t)(rows * (1 + m->ranks + outputs))));
    uint64_t *next = m->gpu->table.at + m->gpu->table.count;
    for (int block = 0; block < rows; block++) {
        *next++ = (uint64_t)(tt_block_count(&m->send[0], block) * step->count);
        for (int local = 0; local < m->ranks; local++)
            *next++ = (uintptr_t)tt_element(call, &m->send[local],
                                            tt_block_start(&m->send[local], block));
        for (int k = 0; k < outputs; k++)
            *next++ = (uintptr_t)m->recv[outputs > 1 ? k : rows > 1 ? block : call->root].base;
    }
    m->gpu->table.count = (size_t)(next - m->gpu->table.at);
    return TUTTI_OK;
}

static tutti_status learn_part(const tt_fabric *fabric, meeting *m, const tt_part *part,
                               const int64_t *words, int64_t pitch)
{
    tutti_comm *comm = fabric->comm;
    m->send[0].base = part->send;
    m->recv[0].base = part->recv;
    for (int local = 0; local < m->ranks && !m->call->ragged; local++)
        m->send[local].count = m->send[local].pitch = m->recv[local].pitch = part->count;
    for (int local = 1; local < m->ranks; local++) {
        const buffers *theirs = (const buffers *)(words + local * pitch);
        tt_peer *owner = tt_peer_of(comm, tt_near_rank(&fabric->layout, local));
        TT_TRY(tt_import_reach(comm->session, owner, theirs->send, &m->send[local].base));
        TT_TRY(tt_import_reach(comm->session, owner, theirs->recv, &m->recv[local].base));
    }
    return TUTTI_OK;
}

static tutti_status lead(tt_fabric *fabric, const tt_call *call, const tt_part *parts, int count,
                         int64_t pitch)
{
    tt_device_comm *gpu = fabric->comm->gpu;
    tt_backend *backend = fabric->backend;
    const bool reduces = tt_patterns[call->pattern].reduces;
    meeting m;
    m.send[0] = call->send;
    m.recv[0] = call->recv;
    m.call = call;
    m.gpu = gpu;
    m.ranks = fabric->layout.near;
    tt_number factor;
    tt_combine step = tt_combine_for(call, 1, &factor);
    step.arrays = (tt_arrays){
        .inputs = m.ranks,
        .prefix = tt_call_prefix(call),
        .outputs = call->pattern == TT_REDUCE || call->pattern == TT_REDUCE_SCATTER ? 1 : m.ranks};
    gpu->moves.count = gpu->table.count = 0;
    for (int local = 1; local < m.ranks; local++)
        learn_blocks(&m, local, gpu->words.at + local * pitch);
    for (int p = 0; p < count; p++) {
        TT_TRY(learn_part(fabric, &m, &parts[p], gpu->words.at + (size_t)p * PART_WORDS, pitch));
        TT_TRY(reduces ? list_rows(&m, &step) : list_moves(&m));
    }

    tt_gate gate = gpu->gate;
    gate.ready_from = gate.done_to = UINT64_MAX >> (64 - m.ranks) & ~UINT64_C(1);
    return reduces ? backend->device->combine_rows(
                         backend, &step, gpu->table.at,
                         (int)gpu->table.count / (1 + m.ranks + step.arrays.outputs), &gate)
                   : backend->ops->move(backend, gpu->moves.at, (int)gpu->moves.count, &gate);
}

tutti_status tt_device_near_parts(tt_fabric *fabric, const tt_call *call, const tt_part *parts,
                                  int count)
{
    const tt_layout *layout = &fabric->layout;
    tt_device_comm *gpu = fabric->comm->gpu;
    const int64_t words = (int64_t)count * PART_WORDS + (call->ragged ? TABLES * layout->near : 0);
    TT_TRY(tt_reserve(&gpu->words, words * layout->near));
    if (layout->local > 0)
        TT_TRY(describe(fabric, call, parts, count, gpu->words.at));
    const tt_side table = {.base = (char *)gpu->words.at, .count = words, .pitch = words};
    const tt_team island = tt_team_of_island(&fabric->comm->host, layout);
    TT_TRY(tt_team_move(
        &island,
        &(tt_call){.pattern = TT_GATHER, .type = TUTTI_I64, .send = table, .recv = table}));
    if (layout->local == 0)
        return lead(fabric, call, parts, count, words);
    tt_gate gate = gpu->gate;
    gate.ready_to = gate.done_from = 1;
    return fabric->backend->ops->move(fabric->backend, NULL, 0, &gate);
}

tutti_status tt_device_near(tt_fabric *fabric, const tt_call *call)
{
    return tt_device_near_parts(fabric, call,
                                &(tt_part){call->send.base, call->recv.base, call->count}, 1);
}
