/* tutti-perf: times one collective over a range of sizes, with the flags and output of nccl-tests.
 */
#ifndef TUTTI_BENCH_PERF_H
#define TUTTI_BENCH_PERF_H

#include "cli.h"
#include "measure.h"

typedef enum {
    ALLREDUCE,
    REDUCE,
    REDUCE_SCATTER,
    SCAN,
    BROADCAST,
    ALLGATHER,
    GATHER,
    SCATTER,
    ALLTOALL,
    SENDRECV,
    COLLECTIVES, /* those of tutti-perf; the libraries have two more, for the sweep */
    EXSCAN = COLLECTIVES,
    BARRIER,
    ALL_COLLECTIVES
} collective;

typedef struct {
    const char *name; /* as in nccl-tests, less "_perf" */
    bool reduces, rooted, send_blocks, recv_blocks;
} collective_info;

typedef struct {
    const char *name;
    int value; /* a tutti_type or a tutti_reduce_kind */
} named;

enum { TYPES = 12, OPS = 6, ALL = -1 };
extern const collective_info collectives[ALL_COLLECTIVES];
extern const named types[TYPES], ops[OPS];

typedef struct {
    collective collective;
    int64_t min_bytes, max_bytes, step_bytes, step_factor;
    int64_t iters, warmup_iters, agg_iters, cycles, checks, blocking, timeout, graph_launches,
        average, cpu_time;
    int64_t budget_ms;
    int64_t type, op, root; /* places in the tables, or ALL */
    const char *json, *plot, *versus;
    bool plain_memory, percentiles;
    double least_bandwidth; /* negative if unchecked */
    int device;
} options;

/* Starts MPI too. */
options read_options(int *argc, char ***argv);

/* The blocks of a v-form, end to end. An alltoall sends a rank as much as it receives from it. */
typedef struct {
    int64_t *counts, total;
    int *sizes, *places; /* as MPI takes them */
} uneven_blocks;

/* One collective to issue. */
typedef struct {
    collective collective;
    tutti_type type;
    tutti_reduce_kind reduction;
    int root;
    int64_t count; /* of a block */
    bool in_place;
    char *send, *recv;
    tutti_view send_view, recv_view;
    const void *factor;          /* for a pre-multiplied sum: 2, on the host */
    const uneven_blocks *blocks; /* NULL, or it replaces `count` */
} job;

/* Tutti, or the raw library that it is compared with. */
typedef struct library {
    const char *name;
    const char *(*refusal)(const job *job); /* NULL if it has the collective */
    void (*issue)(const job *job);
    void (*group)(bool begin);
    void (*record)(bool begin);
    void (*replay)(void);
    void (*wait)(void);
    void (*close)(void);
    char *send, *recv; /* its own buffers */
} library;

extern tutti_comm *comm;
extern int rank, ranks;

static inline bool on_gpu(void)
{
    return tutti_comm_capabilities(comm)->backend == TUTTI_BACKEND_CUDA;
}

static inline int64_t count_of_side(const job *j, bool all_blocks)
{
    if (j->blocks)
        return all_blocks ? j->blocks->total : j->blocks->counts[rank];
    return j->count * (all_blocks ? ranks : 1);
}

static inline int64_t send_count(const job *j)
{
    return count_of_side(j, collectives[j->collective].send_blocks);
}

static inline int64_t recv_count(const job *j)
{
    return count_of_side(j, collectives[j->collective].recv_blocks);
}

static inline bool sends(const job *j)
{
    return rank == j->root || (j->collective != BROADCAST && j->collective != SCATTER);
}

static inline bool receives(const job *j)
{
    return j->collective == EXSCAN
               ? rank > 0
               : rank == j->root || (j->collective != REDUCE && j->collective != GATHER);
}

library tutti_library(void), mpi_library(void), nccl_library(void);

/* MPI's calls as a library that dlopen has loaded defines them. */
library interposed_library(void *handle);

/* malloc or cudaMalloc memory. It lasts until the process ends. */
char *plain_memory(int64_t bytes);
char *device_memory(int64_t bytes);
void device_bus_id(char *text, int size);

/* Fills a job's buffers, and later counts the wrong elements on all ranks. */
void prepare_data(const job *job, int32_t salt);
int64_t count_wrong(const job *job, int32_t salt);

typedef struct {
    double time_us, algbw, busbw;
    int64_t wrong; /* negative if unchecked */
} timing;

typedef struct {
    double p50, p90, p99, max; /* microseconds */
} spread;

typedef struct {
    int64_t bytes, count, iters;
    const char *type, *op;
    int root;
    timing place[2];  /* out of place, then in place */
    double versus_us; /* out of place; 0 if not measured */
    spread *by_rank;  /* on rank 0, or NULL */
} row;

typedef struct {
    char host[64], bus[16], processor[96];
    int pid, device;
    double busy; /* the mean of its time over each row's mean time */
} rank_info;

/* All that rank 0 knows at the end. */
typedef struct {
    const options *options;
    int argc;
    char **argv;
    time_t started;
    rank_info *ranks;
    row *rows;
    int64_t row_count, wrong;
    double mean_busbw;
    bool fast_enough;
    int slowest;
} report;

void print_header(const report *report);
void print_row(const report *report, const row *row);
void print_footer(const report *report);

/* The files are opened before the run, so that a bad path costs no time, and written after it. */
FILE *open_json(const char *path);
void write_json(FILE *file, const report *report);
void write_plot(FILE *file, const report *report);

#endif
