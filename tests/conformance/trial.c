#include "trial.h"

#include "reference.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    bool ragged, send_blocks, recv_blocks, root_sends, root_receives;
} traits[COLLECTIVES] = {
    [ALLREDUCE] = {.name = "allreduce"},
    [REDUCE] = {"reduce", .root_receives = true},
    [SCAN] = {.name = "scan"},
    [EXSCAN] = {.name = "exscan"},
    [REDUCE_SCATTER] = {"reduce_scatter", .send_blocks = true},
    [REDUCE_SCATTERV] = {"reduce_scatterv", true, .send_blocks = true},
    [BROADCAST] = {"broadcast", .root_sends = true},
    [ALLGATHER] = {"allgather", .recv_blocks = true},
    [ALLGATHERV] = {"allgatherv", true, .recv_blocks = true},
    [GATHER] = {"gather", .recv_blocks = true, .root_receives = true},
    [GATHERV] = {"gatherv", true, .recv_blocks = true, .root_receives = true},
    [SCATTER] = {"scatter", .send_blocks = true, .root_sends = true},
    [SCATTERV] = {"scatterv", true, .send_blocks = true, .root_sends = true},
    [ALLTOALL] = {"alltoall", .send_blocks = true, .recv_blocks = true},
    [ALLTOALLV] = {"alltoallv", true, .send_blocks = true, .recv_blocks = true},
};

static int rank_in(const trial *t)
{
    return tutti_comm_rank(t->comm);
}

static int size_of(const trial *t)
{
    return tutti_comm_size(t->comm);
}

static bool sends(const trial *t, int who)
{
    return !traits[t->collective].root_sends || who == t->root;
}

static bool receives(const trial *t, int who)
{
    return !traits[t->collective].root_receives || who == t->root;
}

/* The elements that go from one rank to another. A quarter of a v-form's blocks are empty. */
static int64_t count_between(const trial *t, int from, int to)
{
    const uint64_t a = traits[t->collective].recv_blocks ? (uint64_t)from : 0;
    const uint64_t b = traits[t->collective].send_blocks ? (uint64_t)to : 0;
    const uint64_t random = t->in_place ? scramble(t->seed, a + b, a * b) : scramble(t->seed, a, b);
    if (!traits[t->collective].ragged)
        return t->count;
    return random % 4 ? t->count - (int64_t)(random >> 8) % (t->count / 2 + 1) : 0;
}

static number input(const trial *t, int from, int to, int64_t i)
{
    const uint64_t block = traits[t->collective].send_blocks ? (uint64_t)to : 0;
    return input_number(t->type, t->reduction, from,
                        scramble(t->seed + block, (uint64_t)from, (uint64_t)i));
}

static number factor_of(const trial *t, int from)
{
    const int factor = from % 2 ? -1 : is_integer(t->type) ? 3 : 1;
    return (number){(uint64_t)(int64_t)factor, factor, is_complex(t->type) ? 2 : 0};
}

static number result(const trial *t, int from, int64_t i)
{
    const int me = rank_in(t);
    if (t->collective >= BROADCAST)
        return input(t, from, me, i);
    const int sources = t->collective == SCAN ? me + 1 : t->collective == EXSCAN ? me : size_of(t);
    number total = {0};
    for (int source = 0; source < sources; source++) {
        number next = input(t, source, me, i);
        if (t->reduction == TUTTI_REDUCE_PREMUL_SUM)
            next = reduce_numbers(t->type, TUTTI_REDUCE_PROD, next, factor_of(t, source));
        total = source ? reduce_numbers(t->type, t->reduction, total, next) : next;
    }
    return t->reduction == TUTTI_REDUCE_AVG ? average_of_sum(t->type, total, sources) : total;
}

/* Where element i of the view is, in a copy of its allocation. */
static char *element_in(const trial_buffer *buffer, char *copy, int64_t i)
{
    copy += (char *)buffer->view.data - (char *)buffer->whole.data;
    for (int a = buffer->view.axes - 1; a > 0; i /= buffer->view.axis[a--].extent)
        copy += i % buffer->view.axis[a].extent * buffer->view.axis[a].stride;
    return copy + i * buffer->view.axis[0].stride;
}

/* A v-form's blocks lie in reverse order, with gaps. Returns the view's count. */
static int64_t place_blocks(const trial *t, bool sending, trial_buffer *buffer)
{
    const bool blocks =
        sending ? traits[t->collective].send_blocks : traits[t->collective].recv_blocks;
    const bool scattered =
        blocks && traits[t->collective].ragged && t->collective != REDUCE_SCATTERV;
    const int me = rank_in(t), count = blocks ? size_of(t) : 1;
    buffer->counts = host_array(2 * (int64_t)count, sizeof(int64_t));
    buffer->offsets = buffer->counts + count;
    int64_t next = 0;
    for (int k = 0; k < count; k++) {
        const int block = scattered ? count - 1 - k : k;
        buffer->counts[block] = sending ? count_between(t, me, block) : count_between(t, block, me);
        buffer->offsets[block] = next;
        next += buffer->counts[block] + scattered;
    }
    return next;
}

static void lay_out(const trial *t, int64_t count, trial_buffer *buffer)
{
    const int64_t size = (int64_t)tutti_type_size(t->type), margin = 256 / size;
    if ((buffer->memory == HOST_MEMORY && on_gpu()) ||
        (buffer->layout == ROWS && (count % 3 || t->in_place)))
        buffer->layout = buffer->layout == DENSE ? DENSE : SHIFTED;
    const int64_t span = buffer->layout == STRIDED || buffer->layout == ROWS ? 2 * count : count;
    buffer->whole = allocate(buffer->memory, TUTTI_U8, (span + 2 * margin) * size);
    const int64_t first = margin + (buffer->layout == SHIFTED);
    buffer->view = tutti_view_array((char *)buffer->whole.data + first * size, t->type, span);
    if (buffer->layout == STRIDED)
        buffer->view = tutti_view_step(buffer->view, 0, 2);
    else if (buffer->layout == REVERSED)
        buffer->view = tutti_view_reverse(buffer->view, 0);
    else if (buffer->layout == ROWS)
        buffer->view = tutti_view_slice(SHAPED(buffer->view, count / 3, 6), 1, 1, 3);
    buffer->image = host_array(tutti_view_count(buffer->whole), 1);
    memset(buffer->image, 0x3c, (size_t)tutti_view_count(buffer->whole));
}

static void share(const trial *t, const trial_buffer *whole, trial_buffer *part, bool is_block)
{
    part->whole = whole->whole;
    part->image = whole->image;
    part->view = is_block
                     ? tutti_view_slice(whole->view, 0, whole->offsets[rank_in(t)], part->counts[0])
                     : whole->view;
}

static void upload(const trial_buffer *buffer)
{
    OK(tutti_upload(rec, buffer->image, buffer->whole));
}

static void announce(const trial *t)
{
    describe("%s of %lld %s, %s, root %d%s, layouts %d and %d, memory %d and %d, seed %llu",
             traits[t->collective].name, (long long)t->count, tutti_type_name(t->type),
             tutti_reduction_name(t->reduction), t->root, t->in_place ? ", in place" : "",
             t->send.layout, t->recv.layout, t->send.memory, t->recv.memory,
             (unsigned long long)t->seed);
}

void trial_prepare(trial *t)
{
    t->comm = t->comm ? t->comm : world;
    announce(t);
    const bool send_blocks = traits[t->collective].send_blocks,
               recv_blocks = traits[t->collective].recv_blocks;
    const bool shared = t->in_place && sends(t, rank_in(t)) && receives(t, rank_in(t));
    const int64_t sent = place_blocks(t, true, &t->send),
                  received = place_blocks(t, false, &t->recv);
    if (!shared || send_blocks)
        lay_out(t, sent, &t->send);
    if (!shared || !send_blocks)
        lay_out(t, received, &t->recv);
    if (shared)
        share(t, send_blocks ? &t->send : &t->recv, send_blocks ? &t->recv : &t->send,
              send_blocks != recv_blocks);

    for (int block = 0; block < (send_blocks ? size_of(t) : 1); block++)
        for (int64_t i = 0; i < t->send.counts[block]; i++)
            store_number(t->type, input(t, rank_in(t), block, i),
                         element_in(&t->send, t->send.image, t->send.offsets[block] + i));
    upload(&t->send);
    if (!shared)
        upload(&t->recv);
    if (t->reduction == TUTTI_REDUCE_PREMUL_SUM) {
        void *factor = host_array(1, tutti_type_size(t->type));
        store_number(t->type, factor_of(t, rank_in(t)), factor);
        t->factor =
            t->seed % 2 ? array_of(t->type, 1, factor) : tutti_view_array(factor, t->type, 1);
    }
    OK(tutti_wait(rec));
}

static tutti_status issue(const trial *t, tutti_view send, tutti_view recv,
                          tutti_reduction reduction)
{
    const tutti_blocks from = {t->send.counts, t->send.offsets},
                       to = {t->recv.counts, t->recv.offsets};
    tutti_comm *comm = t->comm;
    switch (t->collective) {
    case ALLREDUCE: return tutti_allreduce(rec, comm, send, recv, reduction);
    case REDUCE: return tutti_reduce(rec, comm, send, recv, reduction, t->root);
    case SCAN: return tutti_scan(rec, comm, send, recv, reduction);
    case EXSCAN: return tutti_exscan(rec, comm, send, recv, reduction);
    case REDUCE_SCATTER: return tutti_reduce_scatter(rec, comm, send, recv, reduction);
    case REDUCE_SCATTERV:
        return tutti_reduce_scatterv(rec, comm, send, from.counts, recv, reduction);
    case BROADCAST: return tutti_broadcast(rec, comm, send, recv, t->root);
    case ALLGATHER: return tutti_allgather(rec, comm, send, recv);
    case ALLGATHERV: return tutti_allgatherv(rec, comm, send, recv, to);
    case GATHER: return tutti_gather(rec, comm, send, recv, t->root);
    case GATHERV: return tutti_gatherv(rec, comm, send, recv, to, t->root);
    case SCATTER: return tutti_scatter(rec, comm, send, recv, t->root);
    case SCATTERV: return tutti_scatterv(rec, comm, send, from, recv, t->root);
    case ALLTOALL: return tutti_alltoall(rec, comm, send, recv);
    default: return tutti_alltoallv(rec, comm, send, from, recv, to);
    }
}

void trial_issue(const trial *t)
{
    const tutti_view ignored = {0};
    announce(t);
    OK(issue(t, sends(t, rank_in(t)) ? t->send.view : ignored,
             receives(t, rank_in(t)) ? t->recv.view : ignored,
             t->reduction == TUTTI_REDUCE_PREMUL_SUM
                 ? tutti_premul_sum(t->factor.data,
                                    t->seed % 2 ? TUTTI_SCALAR_BACKEND : TUTTI_SCALAR_HOST)
                 : tutti_reduction_of(t->reduction)));
}

/* Only a float average rounds: once as it scales, and once for each rank that is added. */
static double tolerance(const trial *t)
{
    const double largest = tutti_type_size(t->type) < 4 ? 1 : 1024;
    return t->reduction == TUTTI_REDUCE_AVG ? (size_of(t) + 1) * unit_roundoff(t->type) * largest
                                            : 0;
}

static void check_block(const trial *t, char *actual, int block, int from)
{
    const double allowed = tolerance(t);
    for (int64_t i = 0; i < t->recv.counts[block]; i++) {
        const char *element = element_in(&t->recv, actual, t->recv.offsets[block] + i);
        const number got = load_number(t->type, element), wanted = result(t, from, i);
        if (is_integer(t->type)
                ? got.bits != wanted.bits
                : !(fabs(got.re - wanted.re) <= allowed && fabs(got.im - wanted.im) <= allowed))
            FAIL("element %lld of block %d is %lld (%g, %g), not %lld (%g, %g)", (long long)i,
                 block, (long long)got.bits, got.re, got.im, (long long)wanted.bits, wanted.re,
                 wanted.im);
        memcpy(t->recv.image + (element - actual), element, tutti_type_size(t->type));
    }
}

void trial_check(const trial *t)
{
    const bool blocks = traits[t->collective].recv_blocks;
    char *actual = fetch(t->recv.whole);
    announce(t);
    if (receives(t, rank_in(t)) && (t->collective != EXSCAN || rank_in(t) > 0))
        for (int block = 0; block < (blocks ? size_of(t) : 1); block++)
            check_block(t, actual, block, blocks ? block : t->root);
    if (memcmp(actual, t->recv.image, (size_t)tutti_view_count(t->recv.whole)) != 0)
        FAIL("a byte outside the result has changed");
    if (t->send.image != t->recv.image &&
        memcmp(fetch(t->send.whole), t->send.image, (size_t)tutti_view_count(t->send.whole)) != 0)
        FAIL("the send buffer has changed");
}

void trial_run(trial t, mode how)
{
    trial_prepare(&t);
    begin(how);
    trial_issue(&t);
    end(how);
    trial_check(&t);
    release_all();
}
