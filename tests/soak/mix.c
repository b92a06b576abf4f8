#include "mix.h"

#include <time.h>

/* A shift is a ring of sends. In a pipe only the root sends, to the next rank. */
/* clang-format off */
enum { ALLREDUCE, REDUCE, SCAN, EXSCAN, REDUCE_SCATTER, BROADCAST, ALLGATHER, GATHER, SCATTER,
       ALLTOALL, SHIFT, PIPE, BARRIER };
/* clang-format on */
_Static_assert(BARRIER + 1 == MIX_KINDS, "the header counts these");

static const uint32_t untouched = 0xdeadbeef;

static bool sends_blocks(int kind)
{
    return kind == REDUCE_SCATTER || kind == SCATTER || kind == ALLTOALL;
}

static bool receives_blocks(int kind)
{
    return kind == ALLGATHER || kind == GATHER || kind == ALLTOALL;
}

static int64_t span(const mix_call *call, int size)
{
    return call->count * (sends_blocks(call->kind) || receives_blocks(call->kind) ? size : 1);
}

static uint32_t input(const mix_call *call, int sender, int64_t index)
{
    return (uint32_t)(call->salt + (uint64_t)index * 2654435761U) * (uint32_t)(2 * sender + 1);
}

/* The ranks whose inputs add up to one block of a rank's result. */
static tutti_range sources(const mix_call *call, int me, int size, int block)
{
    switch (call->kind) {
    case ALLREDUCE:
    case REDUCE_SCATTER: return (tutti_range){.count = size};
    case REDUCE: return (tutti_range){.count = me == call->root ? size : 0};
    case SCAN: return (tutti_range){.count = me + 1};
    case EXSCAN: return (tutti_range){.count = me};
    case BROADCAST:
    case SCATTER: return (tutti_range){.begin = call->root, .count = 1};
    case ALLGATHER:
    case ALLTOALL: return (tutti_range){.begin = block, .count = 1};
    case GATHER: return (tutti_range){.begin = block, .count = me == call->root};
    case SHIFT: return (tutti_range){.begin = (me + size - 1) % size, .count = 1};
    case PIPE: return (tutti_range){.begin = call->root, .count = me == (call->root + 1) % size};
    default: return (tutti_range){0};
    }
}

static mix_call draw_call(mix *m)
{
    mix_call call = {.kind = (int)choose(&m->seed, MIX_KINDS)};
    call.root = (int)choose(&m->seed, tutti_comm_size(m->comm));
    const int64_t bits = choose(&m->seed, m->size_bits + 1);
    call.count = 1 + choose(&m->seed, INT64_C(1) << bits);
    return call;
}

/* As many calls as fit, up to `wanted`, from `call` on. They are all alike unless they `vary`. */
static void prepare(mix *m, mix_call call, int64_t wanted, bool vary)
{
    const int me = tutti_comm_rank(m->comm), size = tutti_comm_size(m->comm);
    const int64_t room = tutti_view_count(m->send[0]);
    m->calls = 0;
    for (m->used = 0; m->calls < wanted && m->used + span(&call, size) <= room;) {
        call.first = m->used;
        call.salt = (uint64_t)choose(&m->seed, INT64_MAX);
        m->call[m->calls++] = call;
        for (int64_t i = 0, count = span(&call, size); i < count; i++)
            m->host[m->used++] = input(&call, me, i);
        if (vary)
            call = draw_call(m);
    }

    tutti_recorder *queue = tutti_comm_recorder(m->comm);
    m->own_choices = scramble(m->seed, (uint64_t)me, 1);
    m->from = tutti_view_slice(m->send[choose(&m->own_choices, 2)], 0, 0, m->used);
    m->to = tutti_view_slice(m->recv[choose(&m->own_choices, 2)], 0, 0, m->used);
    OK(tutti_upload(queue, m->host, m->from));
    OK(tutti_fill(queue, &untouched, m->to));
}

/* Only a lone call shows a buffer that is reused too soon, and only a run of one call lets some
 * ranks get far ahead. */
void mix_prepare(mix *m)
{
    enum { LONE, RUN, MEDLEY, SHAPES };
    const int64_t shape = choose(&m->seed, SHAPES);
    const int64_t wanted = shape == LONE ? 1 : 1 + choose(&m->seed, MIX_BATCH);
    prepare(m, draw_call(m), wanted, shape == MEDLEY);
}

void mix_prepare_lone(mix *m, int kind, int64_t count)
{
    prepare(m, (mix_call){.kind = kind, .root = draw_call(m).root, .count = count}, 1, false);
}

static void delay(mix *m)
{
    if (choose(&m->own_choices, 128) == 0) {
        const int64_t longest = choose(&m->own_choices, 32) ? 10000 : 1000000;
        nanosleep(&(struct timespec){.tv_nsec = choose(&m->own_choices, longest)}, NULL);
    }
}

static tutti_status pass_on(tutti_comm *comm, const mix_call *call, tutti_view from, tutti_view to)
{
    tutti_recorder *queue = tutti_comm_recorder(comm);
    const int me = tutti_comm_rank(comm), size = tutti_comm_size(comm);
    const int before = (me + size - 1) % size;
    TUTTI_GROUP(both, queue, NULL);
    if (call->kind == SHIFT || me == call->root)
        tutti_send(queue, comm, from, (me + 1) % size);
    if (call->kind == SHIFT || before == call->root)
        tutti_recv(queue, comm, to, before);
    return tutti_guard_commit(&both);
}

static tutti_status issue(const mix *m, const mix_call *call)
{
    tutti_comm *comm = m->comm;
    tutti_recorder *queue = tutti_comm_recorder(comm);
    const int64_t all = call->count * tutti_comm_size(comm);
    const tutti_view from =
        tutti_view_slice(m->from, 0, call->first, sends_blocks(call->kind) ? all : call->count);
    const tutti_view to =
        tutti_view_slice(m->to, 0, call->first, receives_blocks(call->kind) ? all : call->count);
    switch (call->kind) {
    case ALLREDUCE: return tutti_allreduce(queue, comm, from, to, TUTTI_SUM);
    case REDUCE: return tutti_reduce(queue, comm, from, to, TUTTI_SUM, call->root);
    case SCAN: return tutti_scan(queue, comm, from, to, TUTTI_SUM);
    case EXSCAN: return tutti_exscan(queue, comm, from, to, TUTTI_SUM);
    case REDUCE_SCATTER: return tutti_reduce_scatter(queue, comm, from, to, TUTTI_SUM);
    case BROADCAST: return tutti_broadcast(queue, comm, from, to, call->root);
    case ALLGATHER: return tutti_allgather(queue, comm, from, to);
    case GATHER: return tutti_gather(queue, comm, from, to, call->root);
    case SCATTER: return tutti_scatter(queue, comm, from, to, call->root);
    case ALLTOALL: return tutti_alltoall(queue, comm, from, to);
    case BARRIER: return tutti_barrier(queue, comm);
    default: return pass_on(comm, call, from, to);
    }
}

void mix_issue(mix *m)
{
    for (int c = 0; c < m->calls; c++) {
        delay(m);
        OK(issue(m, &m->call[c]));
    }
}

static void check_block(const mix *m, const mix_call *call, int block)
{
    const int me = tutti_comm_rank(m->comm);
    const tutti_range from = block == 0 || receives_blocks(call->kind)
                                 ? sources(call, me, tutti_comm_size(m->comm), block)
                                 : (tutti_range){0};
    const int64_t skipped = sends_blocks(call->kind) ? me * call->count : 0;
    const uint32_t *got = m->host + call->first + block * call->count;
    for (int64_t i = 0; i < call->count; i++) {
        uint32_t wanted = from.count ? 0 : untouched;
        for (int k = 0; k < from.count; k++)
            wanted += input(call, (int)from.begin + k, skipped + i);
        if (got[i] != wanted)
            FAIL(
                "kind %d, root %d, count %lld: element %lld of block %d on rank %d is %#x, not %#x",
                call->kind, call->root, (long long)call->count, (long long)i, block, me, got[i],
                wanted);
    }
}

void mix_check(mix *m)
{
    tutti_recorder *queue = tutti_comm_recorder(m->comm);
    OK(tutti_download(queue, m->to, m->host));
    OK(tutti_wait(queue));
    for (const mix_call *call = m->call; call < m->call + m->calls; call++)
        for (int block = 0; block * call->count < span(call, tutti_comm_size(m->comm)); block++)
            check_block(m, call, block);
}
