#include "perf/perf.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

tutti_comm *comm;
int rank, ranks;

static options o;
static library ours, theirs;
static int64_t slot_bytes; /* between the buffers of the collectives in a group */
static double busy;        /* see rank_info */

char *plain_memory(int64_t bytes)
{
    static void *kept[4];
    static size_t count;
    if (on_gpu())
        return device_memory(bytes);
    if (posix_memalign(&kept[count], 4096, (size_t)bytes) != 0)
        cli_fail("out of memory for a buffer of %lld bytes", (long long)bytes);
    return kept[count++];
}

static char *tutti_memory(int64_t bytes)
{
    tutti_view view;
    CHECK(tutti_alloc(comm, TUTTI_U8, bytes, &view));
    return view.data;
}

/* Gives a job the buffers of one slot. In place, the smaller is this rank's block of the larger. */
static job placed(job j, const library *lib, int64_t slot)
{
    const collective_info *info = &collectives[j.collective];
    const int64_t own = rank * j.count * (int64_t)tutti_type_size(j.type);
    j.in_place &= j.collective != SENDRECV;
    j.recv = lib->recv + slot * slot_bytes;
    j.send = j.in_place ? j.recv : lib->send + slot * slot_bytes;
    if (j.in_place && info->send_blocks != info->recv_blocks)
        *(info->send_blocks ? &j.recv : &j.send) += own;
    j.send_view = tutti_view_array(j.send, j.type, send_count(&j));
    j.recv_view = tutti_view_array(j.recv, j.type, recv_count(&j));
    return j;
}

static void issue_group(const library *lib, const job *jobs)
{
    if (o.agg_iters > 1)
        lib->group(true);
    for (int64_t slot = 0; slot < o.agg_iters; slot++)
        lib->issue(&jobs[slot]);
    if (o.agg_iters > 1)
        lib->group(false);
}

/* An application has just written what it sends, so on the CPU that lies in its own cache. */
static void write_inputs(const job *jobs, int64_t iteration)
{
    for (int64_t slot = 0; slot < o.agg_iters && sends(jobs); slot++)
        memset(jobs[slot].send, 0x3c + (int)(iteration % 2),
               (size_t)send_count(jobs) * tutti_type_size(jobs->type));
}

static double time_graph(const library *lib, const job *jobs, int64_t iters)
{
    lib->record(true);
    for (int64_t i = 0; i < iters; i++)
        issue_group(lib, jobs);
    lib->record(false);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    for (int64_t launch = 0; launch < o.graph_launches; launch++)
        lib->replay();
    const double issued = now();
    lib->wait();
    return ((o.cpu_time ? issued : now()) - start) / (double)o.graph_launches;
}

static double time_calls(const library *lib, const job *jobs, int64_t iters)
{
    const bool writes = !on_gpu();
    double seconds = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now();
    for (int64_t i = 0; i < iters; i++) {
        if (writes) {
            write_inputs(jobs, i);
            start = now();
        }
        issue_group(lib, jobs);
        if (o.blocking)
            lib->wait();
        if (o.blocking == 1)
            MPI_Barrier(MPI_COMM_WORLD);
        if (writes)
            seconds += now() - start;
    }
    const double issued = now();
    lib->wait();
    return writes ? seconds : (o.cpu_time ? issued : now()) - start;
}

/* Microseconds for each collective, on this rank. */
static double time_own(const library *lib, const job *jobs, int64_t iters)
{
    return 1e6 * (o.graph_launches ? time_graph : time_calls)(lib, jobs, iters) /
           (double)(iters * o.agg_iters);
}

static double over_all(double own)
{
    const double mean = over_ranks(own, MPI_SUM) / ranks;
    return o.average == 0   ? over_ranks(rank ? 0 : own, MPI_SUM)
           : o.average == 1 ? mean
                            : over_ranks(own, o.average == 2 ? MPI_MIN : MPI_MAX);
}

typedef struct {
    const library *lib;
    job *jobs;
    int64_t iters;
} entrant;

static entrant warm_up(const library *lib, job j)
{
    entrant e = {lib, cli_calloc(o.agg_iters, sizeof(job)), o.iters};
    for (int64_t slot = 0; slot < o.agg_iters; slot++) {
        e.jobs[slot] = placed(j, lib, slot);
        prepare_data(&e.jobs[slot], 0);
    }
    (void)time_calls(lib, e.jobs, o.warmup_iters);
    if (o.budget_ms) {
        const double each = over_ranks(time_own(lib, e.jobs, 3), MPI_MAX) * (double)o.agg_iters;
        e.iters = (int64_t)fmin(fmax(1e3 * (double)o.budget_ms / each, 3), 1e5);
    }
    return e;
}

static int64_t check(const entrant *e)
{
    int64_t wrong = o.checks ? 0 : -1;
    for (int64_t round = 0; round < o.checks; round++) {
        for (int64_t slot = 0; slot < o.agg_iters; slot++)
            prepare_data(&e->jobs[slot], (int32_t)((1 + round + slot) % 1000));
        issue_group(e->lib, e->jobs);
        e->lib->wait();
        for (int64_t slot = 0; slot < o.agg_iters; slot++)
            wrong += count_wrong(&e->jobs[slot], (int32_t)((1 + round + slot) % 1000));
    }
    return wrong;
}

/* Each sample starts from a barrier and ends with a wait, so it is that rank's own latency. */
static spread *find_spreads(const entrant *e)
{
    double *samples = cli_calloc(e->iters, sizeof *samples);
    spread *all = rank == 0 ? cli_calloc(ranks, sizeof *all) : NULL;
    for (int64_t i = 0; i < e->iters; i++)
        samples[i] = 1e6 * time_calls(e->lib, e->jobs, 1) / (double)o.agg_iters;
    const spread own = {percentile(samples, e->iters, 50), percentile(samples, e->iters, 90),
                        percentile(samples, e->iters, 99), percentile(samples, e->iters, 100)};
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    free(samples);
    return all;
}

static double bus_factor(void)
{
    const collective_info *info = &collectives[o.collective];
    const double others = (ranks - 1.0) / ranks;
    return o.collective == ALLREDUCE                ? 2 * others
           : info->send_blocks || info->recv_blocks ? others
                                                    : 1;
}

/* With a library to compare with, the two take turns, and each has the median of its turns. */
static void measure(job j, row *r)
{
    enum { TURNS = 5 };
    const bool compares = o.versus && !j.in_place;
    const int turns = compares ? TURNS : 1;
    const entrant a = warm_up(&ours, j), b = compares ? warm_up(&theirs, j) : (entrant){0};
    double own = 0, times[2][TURNS];
    for (int turn = 0; turn < turns; turn++) {
        own = time_own(a.lib, a.jobs, a.iters);
        times[0][turn] = over_all(own);
        times[1][turn] = compares ? over_all(time_own(b.lib, b.jobs, b.iters)) : 0;
    }
    busy += own * ranks / over_ranks(own, MPI_SUM) / 2;
    timing *t = &r->place[j.in_place];
    t->time_us = percentile(times[0], turns, 50);
    t->algbw = (double)r->bytes / t->time_us / 1e3;
    t->busbw = t->algbw * bus_factor();
    t->wrong = check(&a);
    if (compares && check(&b) > 0)
        cli_fail("%s gave wrong values at %lld bytes", theirs.name, (long long)r->bytes);
    if (!j.in_place) {
        r->iters = a.iters;
        r->versus_us = percentile(times[1], turns, 50);
        r->by_rank = o.percentiles ? find_spreads(&a) : NULL;
    }
    free(a.jobs);
    free(b.jobs);
}

/* As in nccl-tests, a block is a whole number of 16 bytes. */
static int64_t block_count(int64_t bytes, tutti_type type)
{
    const collective_info *info = &collectives[o.collective];
    return (info->send_blocks || info->recv_blocks ? bytes / ranks / 16 * 16 : bytes) /
           (int64_t)tutti_type_size(type);
}

static void add_row(report *results, row r)
{
    results->wrong += (r.place[0].wrong > 0) + (r.place[1].wrong > 0);
    results->mean_busbw += (r.place[0].busbw + r.place[1].busbw) / 2;
    if (rank == 0)
        print_row(results, &r);
    if (o.cycles == 0) {
        free(r.by_rank);
        return;
    }
    results->rows = realloc(results->rows, (size_t)(results->row_count + 1) * sizeof r);
    if (!results->rows)
        cli_fail("out of memory for the results");
    results->rows[results->row_count++] = r;
}

static void sweep(job j, row r, report *results)
{
    _Alignas(8) static char two[8];
    tutti_view factor;
    CHECK(tutti_alloc(comm, j.type, 1, &factor));
    CHECK(tutti_zip(tutti_comm_recorder(comm), "factor = 2", TUTTI_VIEW(factor)));
    CHECK(tutti_download(tutti_comm_recorder(comm), factor, two));
    CHECK(tutti_free(comm, factor));
    j.factor = two;
    for (int64_t cycle = 0; o.cycles == 0 || cycle < o.cycles; cycle++)
        for (int64_t bytes = o.min_bytes; bytes <= o.max_bytes;
             bytes = o.step_factor == 1 ? bytes + o.step_bytes
                     : bytes            ? bytes * o.step_factor
                                        : 1) {
            r.count = j.count = block_count(bytes, j.type);
            r.bytes = (send_count(&j) > recv_count(&j) ? send_count(&j) : recv_count(&j)) *
                      (int64_t)tutti_type_size(j.type);
            for (int in_place = 0; in_place < 2; in_place++) {
                j.in_place = in_place;
                measure(j, &r);
            }
            add_row(results, r);
        }
}

static bool is_chosen(int64_t choice, int64_t value, bool applies)
{
    return applies ? choice == ALL || choice == value : value == 0;
}

/* With no `results`, only checks that the other library can run all that was asked for. */
static void for_each_kind(report *results)
{
    const collective_info *info = &collectives[o.collective];
    for (int type = 0; type < TYPES; type++)
        for (int op = 0; op < OPS; op++)
            for (int root = 0; root < ranks; root++) {
                const job j = {.collective = o.collective,
                               .type = (tutti_type)types[type].value,
                               .reduction = (tutti_reduce_kind)ops[op].value,
                               .root = root,
                               .count = block_count(o.max_bytes, (tutti_type)types[type].value)};
                if (!is_chosen(o.type, type, true) || !is_chosen(o.op, op, info->reduces) ||
                    !is_chosen(o.root, root, info->rooted) || ours.refusal(&j))
                    continue;
                if (o.versus && theirs.refusal(&j))
                    cli_usage_error("--vs %s cannot run %s", theirs.name, theirs.refusal(&j));
                if (results)
                    sweep(j,
                          (row){.type = types[type].name,
                                .op = info->reduces              ? ops[op].name
                                      : o.collective == SENDRECV ? "sum"
                                                                 : "none",
                                .root = info->rooted ? root : -1},
                          results);
            }
}

static void gather_ranks(report *results)
{
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    rank_info own = {.bus = "cpu",
                     .pid = getpid(),
                     .device = about->device,
                     .busy = results->row_count ? busy / (double)results->row_count : 0};
    (void)snprintf(own.host, sizeof own.host, "%s", about->host);
    (void)snprintf(own.processor, sizeof own.processor, "%s", about->processor);
    if (on_gpu())
        device_bus_id(own.bus, sizeof own.bus);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, results->ranks, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
    for (int r = 0; r < ranks; r++)
        results->slowest =
            results->ranks[r].busy > results->ranks[results->slowest].busy ? r : results->slowest;
}

static void start_libraries(void)
{
    tutti_config config = TUTTI_CONFIG_INIT;
    config.device = o.device;
    config.timeout = o.timeout ? (double)o.timeout : -1;
    CHECK(tutti_comm_create(MPI_COMM_WORLD, &config, &comm));
    rank = tutti_comm_rank(comm);
    ranks = tutti_comm_size(comm);
    ours = tutti_library();
    if (o.versus && strcmp(o.versus, "mpi") == 0 && on_gpu())
        cli_usage_error("--vs mpi compares on the CPU; set TUTTI_BACKEND=cpu, or use --vs nccl");
    if (o.versus)
        theirs = strcmp(o.versus, "mpi") == 0 ? mpi_library() : nccl_library();
    if (o.versus && o.graph_launches && !theirs.record)
        cli_usage_error("--vs %s does not go with --cudagraph (-G)", theirs.name);
    for_each_kind(NULL);

    slot_bytes = o.max_bytes / 256 * 256 + 256;
    const int64_t bytes = slot_bytes * o.agg_iters;
    ours.send = (o.plain_memory ? plain_memory : tutti_memory)(bytes);
    ours.recv = (o.plain_memory ? plain_memory : tutti_memory)(bytes);
    theirs.send = o.versus ? plain_memory(bytes) : NULL;
    theirs.recv = o.versus ? plain_memory(bytes) : NULL;
}

/* Appending leaves an earlier plot whole until there is a new one to replace it. */
static FILE *open_plot(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    if (!file)
        cli_fail("--plot cannot write '%s': %s", path, strerror(errno));
    return file;
}

static void close_file(FILE *file, const char *path)
{
    const bool failed = ferror(file);
    if (fclose(file) != 0 || failed)
        cli_fail("cannot write '%s'", path);
}

int main(int argc, char **argv)
{
    o = read_options(&argc, &argv);
    start_libraries();
    report results = {.options = &o,
                      .argc = argc,
                      .argv = argv,
                      .started = time(NULL),
                      .ranks = cli_calloc(ranks, sizeof(rank_info))};
    if (rank == 0 && o.plot)
        close_file(open_plot(o.plot, "a"), o.plot);
    FILE *json = rank == 0 && o.json ? open_json(o.json) : NULL;
    gather_ranks(&results);
    if (rank == 0)
        print_header(&results);

    for_each_kind(&results);
    gather_ranks(&results);
    results.mean_busbw /= (double)results.row_count;
    results.fast_enough = results.mean_busbw >= 0.9 * o.least_bandwidth;
    if (rank == 0)
        print_footer(&results);
    if (json) {
        write_json(json, &results);
        close_file(json, o.json);
    }
    if (rank == 0 && o.plot) {
        FILE *plot = open_plot(o.plot, "w");
        write_plot(plot, &results);
        close_file(plot, o.plot);
    }

    for (int64_t r = 0; r < results.row_count; r++)
        free(results.rows[r].by_rank);
    free(results.rows);
    free(results.ranks);
    ours.close();
    if (o.versus)
        theirs.close();
    CHECK(tutti_comm_destroy(comm));
    return cli_finish(results.wrong > 0 || !results.fast_enough);
}
