#include "perf/perf.h"

static tutti_recorder *rec;
static tutti_program *program;

static const char *refusal(const job *j)
{
    return j->collective == SCAN && j->reduction == TUTTI_REDUCE_AVG ? "the average of a scan"
                                                                     : NULL;
}

static tutti_status shift(const job *j)
{
    TUTTI_GROUP(group, rec, NULL);
    tutti_send(rec, comm, j->send_view, (rank + 1) % ranks);
    tutti_recv(rec, comm, j->recv_view, (rank + ranks - 1) % ranks);
    return tutti_guard_commit(&group);
}

static tutti_status issue_uneven(const job *j, tutti_reduction reduction)
{
    const tutti_blocks blocks = {j->blocks->counts, NULL};
    switch (j->collective) {
    case REDUCE_SCATTER:
        return tutti_reduce_scatterv(rec, comm, j->send_view, blocks.counts, j->recv_view,
                                     reduction);
    case ALLGATHER: return tutti_allgatherv(rec, comm, j->send_view, j->recv_view, blocks);
    case GATHER: return tutti_gatherv(rec, comm, j->send_view, j->recv_view, blocks, j->root);
    case SCATTER: return tutti_scatterv(rec, comm, j->send_view, blocks, j->recv_view, j->root);
    default: return tutti_alltoallv(rec, comm, j->send_view, blocks, j->recv_view, blocks);
    }
}

static void issue(const job *j)
{
    const tutti_reduction reduction = {j->reduction, TUTTI_SCALAR_HOST, j->factor};
    if (j->blocks) {
        CHECK(issue_uneven(j, reduction));
        return;
    }
    switch (j->collective) {
    case ALLREDUCE: CHECK(tutti_allreduce(rec, comm, j->send_view, j->recv_view, reduction)); break;
    case REDUCE:
        CHECK(tutti_reduce(rec, comm, j->send_view, j->recv_view, reduction, j->root));
        break;
    case REDUCE_SCATTER:
        CHECK(tutti_reduce_scatter(rec, comm, j->send_view, j->recv_view, reduction));
        break;
    case SCAN: CHECK(tutti_scan(rec, comm, j->send_view, j->recv_view, reduction)); break;
    case EXSCAN: CHECK(tutti_exscan(rec, comm, j->send_view, j->recv_view, reduction)); break;
    case BARRIER: CHECK(tutti_barrier(rec, comm)); break;
    case BROADCAST: CHECK(tutti_broadcast(rec, comm, j->send_view, j->recv_view, j->root)); break;
    case ALLGATHER: CHECK(tutti_allgather(rec, comm, j->send_view, j->recv_view)); break;
    case GATHER: CHECK(tutti_gather(rec, comm, j->send_view, j->recv_view, j->root)); break;
    case SCATTER: CHECK(tutti_scatter(rec, comm, j->send_view, j->recv_view, j->root)); break;
    case ALLTOALL: CHECK(tutti_alltoall(rec, comm, j->send_view, j->recv_view)); break;
    default: CHECK(shift(j));
    }
}

static void group(bool begin)
{
    CHECK(begin ? tutti_group_begin(rec, NULL) : tutti_group_end(rec));
}

static void forget_program(void)
{
    CHECK(tutti_program_destroy(program));
    program = NULL;
}

static void record(bool begin)
{
    if (begin)
        forget_program();
    CHECK(begin ? tutti_record_begin(rec) : tutti_record_end(rec, &program));
}

static void replay(void)
{
    CHECK(tutti_replay(program));
}

static void wait(void)
{
    CHECK(tutti_wait(rec));
}

library tutti_library(void)
{
    rec = tutti_comm_recorder(comm);
    return (library){"tutti", refusal, issue,          group, record,
                     replay,  wait,    forget_program, NULL,  NULL};
}
