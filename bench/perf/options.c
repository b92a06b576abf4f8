#include "perf/perf.h"

#include <math.h>
#include <string.h>

const collective_info collectives[ALL_COLLECTIVES] = {
    [ALLREDUCE] = {"all_reduce", .reduces = true},
    [REDUCE] = {"reduce", .reduces = true, .rooted = true},
    [REDUCE_SCATTER] = {"reduce_scatter", .reduces = true, .send_blocks = true},
    [SCAN] = {"scan", .reduces = true},
    [BROADCAST] = {"broadcast", .rooted = true},
    [ALLGATHER] = {"all_gather", .recv_blocks = true},
    [GATHER] = {"gather", .rooted = true, .recv_blocks = true},
    [SCATTER] = {"scatter", .rooted = true, .send_blocks = true},
    [ALLTOALL] = {"alltoall", .send_blocks = true, .recv_blocks = true},
    [SENDRECV] = {.name = "sendrecv"},
    [EXSCAN] = {"exscan", .reduces = true},
    [BARRIER] = {.name = "barrier"},
};

const named types[TYPES] = {
    {"int8", TUTTI_I8},       {"uint8", TUTTI_U8},      {"int32", TUTTI_I32},
    {"uint32", TUTTI_U32},    {"int64", TUTTI_I64},     {"uint64", TUTTI_U64},
    {"half", TUTTI_F16},      {"float", TUTTI_F32},     {"double", TUTTI_F64},
    {"bfloat16", TUTTI_BF16}, {"f8e4m3", TUTTI_F8E4M3}, {"f8e5m2", TUTTI_F8E5M2}};

const named ops[OPS] = {{"sum", TUTTI_REDUCE_SUM}, {"prod", TUTTI_REDUCE_PROD},
                        {"max", TUTTI_REDUCE_MAX}, {"min", TUTTI_REDUCE_MIN},
                        {"avg", TUTTI_REDUCE_AVG}, {"mulsum", TUTTI_REDUCE_PREMUL_SUM}};

enum { FLOAT = 7, MOST = 100000000 };

static const char usage[] =
    "COLLECTIVE [-b MIN] [-e MAX] [-i STEP | -f FACTOR] [-n ITERS] [-w WARMUPS]\n"
    "    [-m GROUPED] [-N CYCLES] [-c CHECKS] [-o OP|all] [-d TYPE|all] [-r ROOT|all] [-z 0|1|2]\n"
    "    [-T SECONDS] [-G LAUNCHES] [-a 0|1|2|3] [-C 0|1] [-J FILE.json] [--vs mpi|nccl]\n"
    "    [--memory tutti|plain] [--percentiles] [--budget MILLISECONDS] [--plot FILE.svg]";

/* Underscores and hyphens are optional, and so is the "_perf" of nccl-tests' names. */
static bool names(const char *text, const char *name)
{
    for (;; text++, name++) {
        text += strspn(text, "_-");
        name += strspn(name, "_");
        if (!*name || *text != *name)
            return !*name && (!*text || strcmp(text, "perf") == 0);
    }
}

static const char *read_collective(const cli_option *option, const char *text)
{
    collective *chosen = option->value;
    if (*chosen != COLLECTIVES)
        return "an option, since the collective is already given";
    for (*chosen = 0; *chosen < COLLECTIVES; ++*chosen)
        if (names(text, collectives[*chosen].name))
            return NULL;
    return "allreduce, reduce, reduce_scatter, scan, broadcast, allgather, gather, scatter, "
           "alltoall or sendrecv";
}

static const char *read_bytes(const cli_option *option, const char *text)
{
    static const char units[] = "KkMmGg";
    char *end = NULL;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (unit)
        bytes = ldexp(bytes, 10 * (1 + (int)(unit - units) / 2));
    end += unit != NULL;
    end += *end == 'B' || *end == 'b';
    if (!strchr("0123456789.", *text) || end == text || *end ||
        !(bytes >= (double)option->least && bytes <= 0x1p40))
        return option->least ? "a size from 1 to 1024G, such as 512K"
                             : "a size up to 1024G, such as 8, 512K or 1.5M";
    *(int64_t *)option->value = (int64_t)bytes;
    return NULL;
}

static bool read_name(const named *table, int count, const char *text, int64_t *place)
{
    for (*place = count - 1; *place >= 0; --*place)
        if (strcmp(text, table[*place].name) == 0)
            return true;
    return strcmp(text, "all") == 0;
}

static const char *read_type(const cli_option *option, const char *text)
{
    return read_name(types, TYPES, text, option->value)
               ? NULL
               : "int8, uint8, int32, uint32, int64, uint64, half, float, double, bfloat16, "
                 "f8e4m3, f8e5m2 or all";
}

static const char *read_op(const cli_option *option, const char *text)
{
    return read_name(ops, OPS, text, option->value) ? NULL
                                                    : "sum, prod, max, min, avg, mulsum or all";
}

static const char *read_root(const cli_option *option, const char *text)
{
    const cli_option number = cli_count(option->name, option->value, 0);
    *(int64_t *)option->value = ALL;
    return strcmp(text, "all") == 0 || strcmp(text, "-1") == 0 || !number.read(&number, text)
               ? NULL
               : "a rank or all";
}

static const char *read_memory(const cli_option *option, const char *text)
{
    *(bool *)option->value = strcmp(text, "plain") == 0;
    /* nccl-tests has the same flag for a report, which 0 turns off. */
    return *(bool *)option->value || strcmp(text, "tutti") == 0 || strcmp(text, "0") == 0
               ? NULL
               : "tutti or plain";
}

/* A flag of nccl-tests that Tutti can honour only at its default, which is in `least`. */
static const char *read_fixed(const cli_option *option, const char *text)
{
    return text[0] == '0' + option->least && !text[1] ? NULL
           : option->least ? "1, since each rank has one thread and one GPU"
                           : "0, since Tutti has no such feature";
}

static cli_option count(const char *name, char letter, int64_t *value, int64_t least)
{
    cli_option option = cli_count(name, value, least);
    option.letter = letter;
    return option;
}

static void check_range(const char *flag, int64_t value, int64_t most)
{
    if (value > most)
        cli_usage_error("%s can be at most %lld, not %lld", flag, (long long)most,
                        (long long)value);
}

static void read_environment(options *o)
{
    static const char *const refused[] = {"NCCL_TESTS_SPLIT", "NCCL_TESTS_SPLIT_MASK"};
    const char *floor = getenv("NCCL_TESTS_MIN_BW"), *device = getenv("NCCL_TESTS_DEVICE");
    char *end = NULL;
    for (size_t k = 0; k < COUNT_OF(refused); k++)
        if (getenv(refused[k]))
            cli_usage_error(
                "%s is set, and groups of ranks are not supported; start one job for each",
                refused[k]);
    o->least_bandwidth = floor && *floor ? strtod(floor, &end) : -1;
    if (end && (*end || !(o->least_bandwidth >= 0)))
        cli_usage_error("NCCL_TESTS_MIN_BW must be a number of GB/s, not '%s'", floor);
    end = NULL;
    o->device = device && *device ? (int)strtol(device, &end, 10) : -1;
    if (end && (*end || o->device < 0))
        cli_usage_error("NCCL_TESTS_DEVICE must be a GPU's number, not '%s'", device);
}

static void check_together(const options *o)
{
    int world = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &world);
    if (o->collective == COLLECTIVES)
        cli_usage_error("name a collective, such as allreduce");
    if (o->min_bytes > o->max_bytes)
        cli_usage_error("--minbytes (-b) is %lld, which is more than --maxbytes (-e), %lld",
                        (long long)o->min_bytes, (long long)o->max_bytes);
    check_range("--root (-r)", o->root, world - 1);
    check_range("--blocking (-z)", o->blocking, o->agg_iters > 1 || o->graph_launches ? 0 : 2);
    check_range("--average (-a)", o->average, 3);
    check_range("--report_cputime (-C)", o->cpu_time, 1);
    check_range("--iters (-n)", o->iters, o->graph_launches ? 100000 / o->agg_iters : MOST);
    check_range("--agg_iters (-m)", o->agg_iters, 100000);
    check_range("--stepfactor (-f)", o->step_factor, 1 << 20);
    check_range("--cudagraph (-G)", o->graph_launches, o->budget_ms ? 0 : MOST);
    if (o->collective == SCAN && o->op >= 0 && ops[o->op].value == TUTTI_REDUCE_AVG)
        cli_usage_error("--op (-o) avg has no meaning for a scan");
    if (o->versus && strcmp(o->versus, "mpi") != 0 && strcmp(o->versus, "nccl") != 0)
        cli_usage_error("--vs must be mpi or nccl, not '%s'", o->versus);
    if (o->json && (strlen(o->json) < 5 || strcmp(o->json + strlen(o->json) - 5, ".json") != 0))
        cli_usage_error("--output_file (-J) must end in .json, not '%s'", o->json);
    if (o->cycles == 0 && (o->json || o->plot))
        cli_usage_error("--run_cycles (-N) 0 never ends, so it cannot write a file");
}

options read_options(int *argc, char ***argv)
{
    options o = {.collective = COLLECTIVES,
                 .min_bytes = 32 << 20,
                 .max_bytes = 32 << 20,
                 .step_bytes = 1 << 20,
                 .step_factor = 1,
                 .iters = 20,
                 .warmup_iters = 1,
                 .agg_iters = 1,
                 .cycles = 1,
                 .checks = 1,
                 .average = 1,
                 .type = FLOAT};
    const cli_option positional = {.name = "", .read = read_collective, .value = &o.collective};
    const char *slash = strrchr(**argv, '/');
    (void)read_collective(&positional, slash ? slash + 1 : **argv);
    cli_start(argc, argv, usage,
              (cli_option[]){positional,
                             {"--minbytes", 'b', read_bytes, &o.min_bytes, 0},
                             {"--maxbytes", 'e', read_bytes, &o.max_bytes, 0},
                             {"--stepbytes", 'i', read_bytes, &o.step_bytes, 1},
                             count("--stepfactor", 'f', &o.step_factor, 1),
                             count("--iters", 'n', &o.iters, 1),
                             count("--warmup_iters", 'w', &o.warmup_iters, 0),
                             count("--agg_iters", 'm', &o.agg_iters, 1),
                             count("--run_cycles", 'N', &o.cycles, 0),
                             count("--check", 'c', &o.checks, 0),
                             count("--blocking", 'z', &o.blocking, 0),
                             count("--timeout", 'T', &o.timeout, 0),
                             count("--cudagraph", 'G', &o.graph_launches, 0),
                             count("--average", 'a', &o.average, 0),
                             count("--report_cputime", 'C', &o.cpu_time, 0),
                             {"--op", 'o', read_op, &o.op, 0},
                             {"--datatype", 'd', read_type, &o.type, 0},
                             {"--root", 'r', read_root, &o.root, 0},
                             {"--output_file", 'J', cli_text("", &o.json).read, &o.json, 0},
                             {"--memory", 'M', read_memory, &o.plain_memory, 0},
                             {"--ngpus", 'g', read_fixed, NULL, 1},
                             {"--nthreads", 't', read_fixed, NULL, 1},
                             {"--parallel_init", 'p', read_fixed, NULL, 0},
                             {"--stream_null", 'y', read_fixed, NULL, 0},
                             {"--report_timestamps", 'S', read_fixed, NULL, 0},
                             {"--local_register", 'R', read_fixed, NULL, 0},
                             {"--cta_policy", 'x', read_fixed, NULL, 0},
                             {"--device_implementation", 'D', read_fixed, NULL, 0},
                             {"--unalign", 'u', read_fixed, NULL, 0},
                             {"--per_iter_timing", 'I', read_fixed, NULL, 0},
                             {"--per_iter_skip", 'K', read_fixed, NULL, 0},
                             cli_text("--vs", &o.versus),
                             cli_text("--plot", &o.plot),
                             cli_flag("--percentiles", &o.percentiles),
                             cli_count("--budget", &o.budget_ms, 1),
                             {0}});
    read_environment(&o);
    check_together(&o);
    return o;
}
