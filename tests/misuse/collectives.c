/* Collectives, sends, receives and distributed FFTs. tests/faults has what takes several ranks. */
#include "misuse.h"

typedef struct {
    tutti_recorder *rec;
    tutti_comm *comm;
    tutti_view send, recv;
    tutti_reduction reduction;
    tutti_blocks blocks;
    int root;
} call;

/* What is wrong with a call, which says which collectives must notice. */
typedef enum { HANDLE, BUFFER, REDUCTION, ROOT, BLOCKS } mistake;

static call good_call(void)
{
    static const int64_t counts[] = {LENGTH};
    return (call){rec, world, array(TUTTI_F32), array(TUTTI_F32), TUTTI_SUM, {counts, NULL}, 0};
}

static void refuse_all(call c, mistake what, const char *words)
{
    const bool any = what == HANDLE || what == BUFFER;
    const bool reduces = any || what == REDUCTION, rooted = any || what == ROOT,
               ragged = any || what == BLOCKS;
    if (what == HANDLE)
        BAD(tutti_barrier(c.rec, c.comm), words);
    if (what == HANDLE || what == ROOT) {
        BAD(tutti_send(c.rec, c.comm, c.send, c.root), words);
        BAD(tutti_recv(c.rec, c.comm, c.recv, c.root), words);
    }
    if (any) {
        BAD(tutti_allgather(c.rec, c.comm, c.send, c.recv), words);
        BAD(tutti_alltoall(c.rec, c.comm, c.send, c.recv), words);
    }
    if (reduces) {
        BAD(tutti_allreduce(c.rec, c.comm, c.send, c.recv, c.reduction), words);
        BAD(tutti_scan(c.rec, c.comm, c.send, c.recv, c.reduction), words);
        BAD(tutti_exscan(c.rec, c.comm, c.send, c.recv, c.reduction), words);
        BAD(tutti_reduce_scatter(c.rec, c.comm, c.send, c.recv, c.reduction), words);
    }
    if (rooted) {
        BAD(tutti_broadcast(c.rec, c.comm, c.send, c.recv, c.root), words);
        BAD(tutti_gather(c.rec, c.comm, c.send, c.recv, c.root), words);
        BAD(tutti_scatter(c.rec, c.comm, c.send, c.recv, c.root), words);
    }
    if (ragged) {
        BAD(tutti_allgatherv(c.rec, c.comm, c.send, c.recv, c.blocks), words);
        BAD(tutti_alltoallv(c.rec, c.comm, c.send, c.blocks, c.recv, c.blocks), words);
    }
    if (reduces || rooted)
        BAD(tutti_reduce(c.rec, c.comm, c.send, c.recv, c.reduction, c.root), words);
    if ((reduces || ragged) && !c.blocks.offsets)
        BAD(tutti_reduce_scatterv(c.rec, c.comm, c.send, c.blocks.counts, c.recv, c.reduction),
            words);
    if (rooted || ragged) {
        BAD(tutti_gatherv(c.rec, c.comm, c.send, c.recv, c.blocks, c.root), words);
        BAD(tutti_scatterv(c.rec, c.comm, c.send, c.blocks, c.recv, c.root), words);
    }
}

/* Changes one field of `good`. */
#define REFUSE_WITH(field, value, what, words)                                                     \
    do {                                                                                           \
        call changed = good;                                                                       \
        changed.field = value;                                                                     \
        describe("%s = %s", #field, #value);                                                       \
        refuse_all(changed, what, words);                                                          \
    } while (0)

static void handles(void **state)
{
    const call good = good_call();
    tutti_comm *other = NULL;
    (void)state;
    OK(tutti_comm_create(MPI_COMM_SELF, NULL, &other));
    refuse_all((call){0}, HANDLE, "`rec` and `comm` are NULL");
    REFUSE_WITH(comm, NULL, HANDLE, "`comm` is NULL");
    REFUSE_WITH(rec, NULL, HANDLE, "`rec` is NULL");
    REFUSE_WITH(comm, other, HANDLE, "`rec` is not the recorder of `comm`");
    OK(tutti_comm_destroy(other));
    BAD_NOW(tutti_send(rec, world, good.send, 0), "must be in one group");
    BAD_NOW(tutti_recv(rec, world, good.recv, 0), "must be in one group");
}

static void buffers(void **state)
{
    const call good = good_call();
    const tutti_view spare = array(TUTTI_F32);
    (void)state;
    REFUSE_WITH(recv, array(TUTTI_I32), BUFFER, "`send` is f32 and `recv` is i32");
    REFUSE_WITH(recv, tutti_view_reverse(good.send, 0), BUFFER, "overlap");
    EACH_SPOILED (bad, spare) {
        REFUSE_WITH(send, bad.view, BUFFER, bad.words);
        REFUSE_WITH(recv, bad.view, BUFFER, bad.words);
        OK(tutti_group_begin(rec, NULL));
        BAD(tutti_send(rec, world, bad.view, 0), bad.words);
        BAD(tutti_recv(rec, world, bad.view, 0), bad.words);
        BAD(tutti_group_end(rec), bad.words);
    }
}

static void reductions_roots_and_blocks(void **state)
{
    const call good = good_call();
    const int64_t extremes[] = {-1, LENGTH + 1, INT64_MAX, INT64_MIN};
    const float two = 2;
    (void)state;
    REFUSE_WITH(reduction, TUTTI_XOR, REDUCTION, "has no meaning for f32");
    REFUSE_WITH(reduction, tutti_premul_sum(NULL, TUTTI_SCALAR_HOST), REDUCTION, "`scalar`");
    REFUSE_WITH(reduction, tutti_premul_sum(NULL, TUTTI_SCALAR_BACKEND), REDUCTION, "`scalar`");
    EACH_WRONG_ENUM (wrong) {
        REFUSE_WITH(reduction.kind, (tutti_reduce_kind)wrong, REDUCTION, "unknown reduction");
        REFUSE_WITH(reduction, tutti_premul_sum(&two, (tutti_residence)wrong), REDUCTION,
                    "residence");
        REFUSE_WITH(root, wrong, ROOT, "the ranks are 0 to 0");
    }
    REFUSE_WITH(blocks.counts, NULL, BLOCKS, "are NULL");
    for (size_t k = 0; k < COUNT_OF(extremes); k++) {
        REFUSE_WITH(blocks.counts, &extremes[k], BLOCKS, "is outside its 8 elements");
        REFUSE_WITH(blocks.offsets, &extremes[k], BLOCKS, "is outside its 8 elements");
    }
}

static const tutti_dfft_description grid = {.axes = 2, .extent = {2, 4}, .type = TUTTI_C64};

#define BAD_GRID(field, value, words)                                                              \
    do {                                                                                           \
        tutti_dfft_description changed = grid;                                                     \
        changed.field = value;                                                                     \
        BAD(tutti_dfft_create(world, &changed, &dfft), words);                                     \
    } while (0)

static void descriptions_of_grids(void **state)
{
    tutti_dfft *dfft = NULL;
    (void)state;
    BAD(tutti_dfft_create(NULL, &grid, &dfft), "`comm` is NULL");
    BAD(tutti_dfft_create(world, NULL, &dfft), "`description` is NULL");
    BAD(tutti_dfft_create(world, &grid, NULL), "`dfft` is NULL");
    BAD_GRID(extent[1], 0, "`extent[1]` is 0");
    BAD_GRID(extent[0], INT64_MAX, "overflows");
    BAD_GRID(fields, -1, "`fields` is -1");
    EACH_WRONG_ENUM (wrong) {
        BAD_GRID(axes, wrong, "`axes` is");
        BAD_GRID(type, (tutti_type)wrong, "`type` must be");
        BAD_GRID(grid[0], changed.grid[1] = wrong, "`grid` is");
    }
    GIVES(tutti_dfft_destroy(dfft) == TUTTI_OK && !dfft);
}

static void distributed_transforms(void **state)
{
    const tutti_fft_direction forward = TUTTI_FFT_FORWARD;
    const tutti_view z = array(TUTTI_C64);
    tutti_view made;
    tutti_dfft *dfft = NULL;
    (void)state;
    OK(tutti_dfft_create(world, &grid, &dfft));
    const tutti_view box = tutti_dfft_view(dfft, TUTTI_SPACE, z);
    GIVES(tutti_dfft_box(NULL, TUTTI_SPACE, 0).count < 0);
    BAD_VIEW(tutti_dfft_view(NULL, TUTTI_SPACE, z), "dfft");
    BAD_VIEW(tutti_dfft_view(dfft, TUTTI_SPACE, tutti_view_slice(z, 0, 0, 2)), "tutti_dfft_view");
    BAD_VIEW(tutti_dfft_temp(NULL, TUTTI_SPACE), "dfft");
    BAD_VIEW(tutti_dfft_temp(dfft, TUTTI_SPACE), "only inside a recording or a group");
    BAD(tutti_dfft_alloc(NULL, TUTTI_SPACE, &made), "dfft");
    BAD(tutti_dfft_alloc(dfft, TUTTI_SPACE, NULL), "`view` is NULL");
    BAD(tutti_dfft_run(NULL, NULL, box, box, forward, 0), "are NULL");
    BAD(tutti_dfft_run(NULL, dfft, box, box, forward, 0), "`rec`");
    BAD(tutti_dfft_run(rec, NULL, box, box, forward, 0), "`dfft` is NULL");
    BAD(tutti_dfft_run(rec, dfft, z, box, forward, 0), "this rank's box");
    BAD(tutti_dfft_run(rec, dfft, box, box, forward, 4), "`flags`");
    EACH_WRONG_ENUM (wrong) {
        GIVES(tutti_dfft_box(dfft, (tutti_domain)wrong, 0).count < 0);
        GIVES(tutti_dfft_box(dfft, TUTTI_SPACE, wrong).count < 0);
        BAD_VIEW(tutti_dfft_view(dfft, (tutti_domain)wrong, z), "domain");
        BAD_VIEW(tutti_dfft_temp(dfft, (tutti_domain)wrong), "domain");
        BAD(tutti_dfft_alloc(dfft, (tutti_domain)wrong, &made), "domain");
        BAD(tutti_dfft_run(rec, dfft, box, box, (tutti_fft_direction)wrong, 0), "`direction`");
    }
    EACH_SPOILED (bad, z) {
        BAD(tutti_dfft_run(rec, dfft, bad.view, box, forward, 0), bad.words);
        BAD(tutti_dfft_run(rec, dfft, box, bad.view, forward, 0), bad.words);
    }
    BAD_NOW(tutti_comm_destroy(world), "first destroy the 1 distributed FFTs");
    OK(tutti_dfft_destroy(dfft));
}

SUITE(collectives, TEST(handles), TEST(buffers), TEST(reductions_roots_and_blocks),
      TEST(descriptions_of_grids), TEST(distributed_transforms));
