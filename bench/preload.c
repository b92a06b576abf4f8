/* Times each MPI collective through the interposer (MPI_X) and without it (PMPI_X), in turn. */
#include "cli.h"
#include "measure.h"

#ifdef BENCH_CUDA
#include "baseline/vendor.h"
#endif

#include <math.h>
#include <string.h>

static const char usage[] =
    "[--only COLLECTIVE] [--least BYTES] [--most BYTES]\n"
    "    [--factor N] [--budget MICROSECONDS] [--times] [--gpu]\n"
    "Prints MPI's time over Tutti's on malloc memory. With --gpu the buffers are cudaMalloc's,\n"
    "and MPI's are staged through the host. A size counts the blocks of all ranks.\n";

/* X(name, blocks sent, blocks received, where the data comes from, arguments). A rank sends or
 * receives ONE block, or one for EACH rank; with AT_ROOT only rank 0 does. */
enum { NONE = 0, ONE = 1, EACH = 2, AT_ROOT = 4 };
typedef enum { MOVED, TOTAL, INCLUSIVE, EXCLUSIVE } origin;
#define SEND s, n, MPI_FLOAT
#define RECV r, n, MPI_FLOAT
#define SENDV s, counts, places, MPI_FLOAT
#define RECVV r, counts, places, MPI_FLOAT
#define COLLECTIVES(X)                                                                             \
    X(Allreduce, ONE, ONE, TOTAL, s, RECV, MPI_SUM)                                                \
    X(Reduce, ONE, ONE | AT_ROOT, TOTAL, s, RECV, MPI_SUM, 0)                                      \
    X(Reduce_scatter_block, EACH, ONE, TOTAL, s, RECV, MPI_SUM)                                    \
    X(Reduce_scatter, EACH, ONE, TOTAL, s, r, counts, MPI_FLOAT, MPI_SUM)                          \
    X(Scan, ONE, ONE, INCLUSIVE, s, RECV, MPI_SUM)                                                 \
    X(Exscan, ONE, ONE, EXCLUSIVE, s, RECV, MPI_SUM)                                               \
    X(Bcast, ONE | AT_ROOT, ONE, MOVED, rank ? r : s, n, MPI_FLOAT, 0)                             \
    X(Allgather, ONE, EACH, MOVED, SEND, RECV)                                                     \
    X(Allgatherv, ONE, EACH, MOVED, SEND, RECVV)                                                   \
    X(Gather, ONE, EACH | AT_ROOT, MOVED, SEND, RECV, 0)                                           \
    X(Gatherv, ONE, EACH | AT_ROOT, MOVED, SEND, RECVV, 0)                                         \
    X(Scatter, EACH | AT_ROOT, ONE, MOVED, SEND, RECV, 0)                                          \
    X(Scatterv, EACH | AT_ROOT, ONE, MOVED, SENDV, RECV, 0)                                        \
    X(Alltoall, EACH, EACH, MOVED, SEND, RECV)                                                     \
    X(Alltoallv, EACH, EACH, MOVED, SENDV, RECVV)

static int rank, ranks, *counts, *places;

#define DEFINE(name, send, recv, from, ...)                                                        \
    static void call_##name(bool raw, float *s, float *r, int n)                                   \
    {                                                                                              \
        (void)n;                                                                                   \
        (raw ? PMPI_##name : MPI_##name)(__VA_ARGS__, MPI_COMM_WORLD);                             \
    }
COLLECTIVES(DEFINE)

static void call_Barrier(bool raw, float *s, float *r, int n)
{
    (void)s, (void)r, (void)n;
    (raw ? PMPI_Barrier : MPI_Barrier)(MPI_COMM_WORLD);
}

typedef struct {
    const char *name;
    int send, recv;
    origin from;
    void (*call)(bool raw, float *s, float *r, int n);
} collective;

#define ENTRY(name, send, recv, from, ...) {#name, send, recv, from, call_##name},
static const collective collectives[] = {
    COLLECTIVES(ENTRY){"Barrier", NONE, NONE, MOVED, call_Barrier}};

static struct {
    const char *only;
    int64_t least, most, factor, budget;
    bool times, gpu;
} o = {NULL, 8, 32 << 20, 4, 2000, false, false};

/* The host's buffers, and with --gpu the program's own and a pinned pair to stage through. */
typedef struct {
    float *send, *recv;
} pair;
static pair host;

typedef enum { TAKEN, RAW, RAW_PINNED, ROUTES } route;

typedef struct {
    const collective *c;
    int n; /* elements in a block */
    size_t sent, received;
} job;

#ifdef BENCH_CUDA
static pair device, pinned;

static void start_gpu(size_t bytes)
{
    int devices = 0;
    CUDA(cudaGetDeviceCount(&devices));
    CUDA(cudaSetDevice(rank % devices));
    CUDA(cudaMalloc((void **)&device.send, bytes));
    CUDA(cudaMalloc((void **)&device.recv, bytes));
    CUDA(cudaMallocHost((void **)&pinned.send, bytes));
    CUDA(cudaMallocHost((void **)&pinned.recv, bytes));
}

static void copy(float *to, const float *from, size_t count)
{
    CUDA(cudaMemcpy(to, from, count * sizeof *to, cudaMemcpyDefault));
    CUDA(cudaDeviceSynchronize());
}

static void call_on_gpu(const job *j, route how)
{
    const pair stage = how == RAW ? host : pinned;
    if (how == TAKEN) {
        j->c->call(false, device.send, device.recv, j->n);
        return;
    }
    copy(stage.send, device.send, j->sent);
    j->c->call(true, stage.send, stage.recv, j->n);
    copy(device.recv, stage.recv, j->received);
}

static void call_from_host(const job *j, route how)
{
    copy(device.send, host.send, j->sent);
    copy(device.recv, host.recv, j->received);
    call_on_gpu(j, how);
    copy(host.recv, device.recv, j->received);
}
#else
static void start_gpu(size_t bytes)
{
    (void)bytes;
    cli_usage_error("--gpu needs a build with the CUDA toolkit");
}
#define call_on_gpu(j, how) abort()
#define call_from_host(j, how) abort()
#endif

static size_t elements(int role, int n)
{
    return role == NONE || (role & AT_ROOT && rank) ? 0
                                                    : (size_t)n * (size_t)(role & EACH ? ranks : 1);
}

static float value(int source, size_t index)
{
    return (float)(source + 1 + (int)(index % 251));
}

static float expected(const job *j, size_t index)
{
    const size_t n = (size_t)j->n, at = (j->c->send & EACH ? (size_t)rank * n : 0) + index % n;
    if (j->c->from == MOVED)
        return value((int)(index / n), at);
    const int sources = j->c->from == TOTAL ? ranks : rank + (j->c->from == INCLUSIVE);
    return (float)sources * (value(0, at) + value(sources - 1, at)) / 2;
}

static void verify(const job *j, route how)
{
    for (size_t i = 0; i < j->sent; i++)
        host.send[i] = value(rank, i);
    memset(host.recv, 0, j->received * sizeof(float));
    if (o.gpu)
        call_from_host(j, how);
    else
        j->c->call(how == RAW, host.send, host.recv, j->n);
    /* A prime stride keeps the check short, and the last element is among those that it sees. */
    const int64_t stride = j->received > 65536 ? 61 : 1;
    for (int64_t i = (int64_t)j->received - 1; i >= 0; i -= stride)
        if (host.recv[i] != expected(j, (size_t)i))
            cli_fail("%sMPI_%s of %d: element %lld is wrong on rank %d", how == TAKEN ? "" : "P",
                     j->c->name, j->n, (long long)i, rank);
}

/* Seconds for each call, averaged over the ranks. */
static double time_calls(const job *j, route how, int64_t calls)
{
    double seconds = 0;
    PMPI_Barrier(MPI_COMM_WORLD);
    for (int64_t i = 0; i < calls; i++) {
        if (!o.gpu)
            memset(host.send, 0x3c + (int)(i % 2), j->sent * sizeof(float));
        const double start = now();
        if (o.gpu)
            call_on_gpu(j, how);
        else
            j->c->call(how == RAW, host.send, host.recv, j->n);
        seconds += now() - start;
    }
    return over_ranks(seconds, MPI_SUM) / ranks / (double)calls;
}

/* Sets the median time of each route's turns. */
static void measure(const collective *c, int64_t bytes, double seconds[ROUTES])
{
    enum { TURNS = 5 };
    const int64_t blocks = (c->send | c->recv) & EACH ? ranks : 1;
    const int n = (int)fmax(1, (double)bytes / (double)blocks / sizeof(float));
    const bool idle = rank == 0 && (c->call == call_Bcast || c->from == EXCLUSIVE);
    const job j = {c, n, elements(c->send, n), idle ? 0 : elements(c->recv, n)};
    const int routes = o.gpu ? ROUTES : RAW_PINNED;
    double samples[ROUTES][TURNS];
    int64_t calls[ROUTES];
    for (int r = 0; r < ranks; r++)
        counts[r] = n, places[r] = r * n;
    for (int how = 0; how < routes; how++) {
        verify(&j, (route)how);
        const double each = time_calls(&j, (route)how, bytes < 1 << 20 ? 64 : 1);
        calls[how] = (int64_t)fmin(ceil(1e-6 * (double)o.budget / each), 1e5);
    }
    for (int turn = 0; turn < TURNS; turn++)
        for (int how = 0; how < routes; how++)
            samples[how][turn] = time_calls(&j, (route)how, calls[how]);
    for (int how = 0; how < routes; how++)
        seconds[how] = percentile(samples[how], TURNS, 50);
}

static void print_row(const char *label, const double *values, int count, double scale)
{
    printf("%-22s", label);
    for (int k = 0; k < count; k++)
        printf(values[k] * scale < 100 ? " %6.2f" : " %6.0f", values[k] * scale);
}

static void sweep(const collective *c)
{
    enum { MOST_SIZES = 32 };
    double seconds[ROUTES][MOST_SIZES], ratios[ROUTES][MOST_SIZES], logs = 0, worst = INFINITY;
    int sizes = 0;
    for (int64_t bytes = o.least; bytes <= o.most && (c->send || !sizes); bytes *= o.factor) {
        double one[ROUTES] = {0};
        measure(c, bytes, one);
        for (int how = 0; how < ROUTES; how++) {
            seconds[how][sizes] = one[how];
            ratios[how][sizes] = one[how] / one[TAKEN];
        }
        logs += log(ratios[RAW][sizes]);
        worst = fmin(worst, ratios[RAW][sizes++]);
    }
    if (rank > 0)
        return;
    print_row(c->name, ratios[RAW], sizes, 1);
    printf("  mean %.2f least %.2f\n", exp(logs / sizes), worst);
    if (o.gpu) {
        print_row("  with pinned staging", ratios[RAW_PINNED], sizes, 1);
        printf("\n");
    }
    if (o.times) {
        print_row("  Tutti's time in us", seconds[TAKEN], sizes, 1e6);
        printf("\n");
    }
}

static bool is_chosen(const collective *c)
{
    return !o.only || strcasecmp(o.only, c->name) == 0;
}

int main(int argc, char **argv)
{
    const cli_option options[] = {
        cli_text("--only", &o.only),         cli_count("--least", &o.least, 1),
        cli_count("--most", &o.most, 1),     cli_count("--factor", &o.factor, 2),
        cli_count("--budget", &o.budget, 1), cli_flag("--times", &o.times),
        cli_flag("--gpu", &o.gpu),           {0}};
    cli_start(&argc, &argv, usage, options);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    size_t chosen = 0;
    for (size_t k = 0; k < COUNT_OF(collectives); k++)
        chosen += is_chosen(&collectives[k]);
    if (!chosen)
        cli_usage_error("--only takes a collective's name in MPI, such as allreduce or bcast");
    if (o.least > o.most || o.most > 1 << 30 || o.factor > 1 << 30)
        cli_usage_error("--least must not exceed --most, nor --most or --factor 2^30");

    const int64_t room = o.most / (int64_t)sizeof(float) + ranks;
    host = (pair){cli_calloc(room, sizeof(float)), cli_calloc(room, sizeof(float))};
    counts = cli_calloc(ranks, sizeof *counts);
    places = cli_calloc(ranks, sizeof *places);
    if (o.gpu)
        start_gpu((size_t)room * sizeof(float));
    if (rank == 0) {
        printf("# %-4d ranks, bytes:  ", ranks);
        for (int64_t bytes = o.least; bytes <= o.most; bytes *= o.factor) {
            const int unit = bytes % (1 << 20) == 0 ? 2 : bytes % 1024 == 0;
            printf(" %5lld%c", (long long)(bytes >> 10 * unit), " KM"[unit]);
        }
        printf("\n");
    }
    for (size_t k = 0; k < COUNT_OF(collectives); k++)
        if (is_chosen(&collectives[k]))
            sweep(&collectives[k]);
    return cli_finish(0);
}
