/* The JSON report, in the layout of nccl-tests' version 3. Keys that it lacks are Tutti's own. */
#include "perf/perf.h"

#include "../../src/core/json.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define PUT(...) (void)fprintf(file, __VA_ARGS__) /* errors show when the file is closed */

/* Like nccl-tests, this never overwrites a report: it adds .0, .1 and so on to the name. */
FILE *open_json(const char *path)
{
    char name[PATH_MAX];
    FILE *file = fopen(path, "wx");
    (void)snprintf(name, sizeof name, "%s", path);
    for (int copy = 0; !file && errno == EEXIST; copy++) {
        (void)snprintf(name, sizeof name, "%s.%d", path, copy);
        file = fopen(name, "wx");
    }
    if (!file)
        cli_fail("--output_file (-J) cannot write '%s': %s", name, strerror(errno));
    printf("# Writing JSON output to %.*s\n", (int)strcspn(name, "\n"), name);
    return file;
}

static void put_time(FILE *file, const char *before, time_t when)
{
    char text[32] = "";
    struct tm parts;
    (void)strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", localtime_r(&when, &parts));
    tt_json_string(file, before, text);
}

/* Reports get passed around, and the rest of an environment can hold secrets. */
static void put_environment(FILE *file)
{
    const char *comma = "";
    PUT(",\n\"env\": [");
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "NCCL_", 5) == 0 || strncmp(*entry, "TUTTI_", 6) == 0 ||
            strncmp(*entry, "CUDA_", 5) == 0) {
            tt_json_string(file, comma, *entry);
            comma = ", ";
        }
    PUT("]");
}

static void put_config(FILE *file, const report *results)
{
    const options *o = results->options;
    PUT(",\n\"config\": {\"nthreads\": 1, \"ngpus\": 1, \"minimum_bytes\": %lld, "
        "\"maximum_bytes\": %lld, \"%s\": %lld, "
        "\"warmup_iters\": %lld, \"iterations\": %lld, \"aggregated_iterations\": %lld, "
        "\"validation\": %lld, \"graph\": %lld, "
        "\"blocking_collectives\": %s, \"per_iter_timing\": false, \"per_iter_skip\": 0, "
        "\"parallel_init\": false, \"devices\": [",
        (long long)o->min_bytes, (long long)o->max_bytes,
        o->step_factor > 1 ? "step_factor" : "step_bytes",
        (long long)(o->step_factor > 1 ? o->step_factor : o->step_bytes),
        (long long)o->warmup_iters, (long long)o->iters, (long long)o->agg_iters,
        (long long)o->checks, (long long)o->graph_launches, o->blocking ? "true" : "false");
    for (int r = 0; r < ranks; r++) {
        const rank_info *info = &results->ranks[r];
        PUT("%s\n  {\"rank\": %d, \"group\": 0, \"pid\": %d, \"device\": %d", r ? "," : "", r,
            info->pid, info->device);
        tt_json_string(file, ", \"hostname\": ", info->host);
        tt_json_string(file, ", \"device_hex\": ", info->bus);
        tt_json_string(file, ", \"device_info\": ", info->processor);
        PUT("}");
    }
    PUT("]}");
}

static void put_row(FILE *file, const options *o, const row *r)
{
    PUT("\n  {\"size\": %lld, \"count\": %lld, \"type\": \"%s\", \"redop\": \"%s\", \"root\": "
        "\"%6d\"",
        (long long)r->bytes, (long long)r->count, r->type, r->op, r->root);
    for (int place = 0; place < 2; place++) {
        const timing *t = &r->place[place];
        PUT(", \"%s\": {\"%s\": %.6g, \"alg_bw\": %.6g, \"bus_bw\": %.6g, \"nwrong\": ",
            place ? "in_place" : "out_of_place", o->cpu_time ? "cpu_time" : "time", t->time_us,
            t->algbw, t->busbw);
        if (t->wrong < 0)
            PUT("null}");
        else
            PUT("%lld}", (long long)t->wrong);
    }
    if (o->versus)
        PUT(", \"versus\": {\"library\": \"%s\", \"time\": %.6g, \"ratio\": %.4g}", o->versus,
            r->versus_us, r->versus_us / r->place[0].time_us);
    for (int k = 0; r->by_rank && k < ranks; k++)
        PUT("%s{\"rank\": %d, \"p50_us\": %.6g, \"p90_us\": %.6g, \"p99_us\": %.6g, \"max_us\": "
            "%.6g}%s",
            k ? ", " : ", \"per_rank\": [", k, r->by_rank[k].p50, r->by_rank[k].p90,
            r->by_rank[k].p99, r->by_rank[k].max, k == ranks - 1 ? "]" : "");
    PUT(", \"actual_iterations\": %lld, \"experiment_name\": \"\"}", (long long)r->iters);
}

/* "2.28.3" is 22803, and no NCCL is 0. */
static long nccl_version_code(void)
{
    long code = 0;
    char *next = (char *)tutti_comm_capabilities(comm)->nccl_version;
    for (; *next; next += *next == '.')
        code = 100 * code + strtol(next, &next, 10);
    return code;
}

void write_json(FILE *file, const report *results)
{
    const options *o = results->options;
    put_time(file, "{\"version\": 3, \"start_time\": ", results->started);
    for (int a = 0; a < results->argc; a++)
        tt_json_string(file, a ? ", " : ",\n\"args\": [", results->argv[a]);
    PUT("]");
    put_environment(file);
    PUT(",\n\"nccl_version\": %ld", nccl_version_code());
    put_config(file, results);
    PUT(",\n\"results\": [");
    for (int64_t r = 0; r < results->row_count; r++) {
        PUT("%s", r ? "," : "");
        put_row(file, o, &results->rows[r]);
    }
    PUT("],\n\"out_of_bounds\": {\"count\": %lld, \"okay\": %s},\n\"average_bus_bandwidth\": "
        "{\"bandwidth\": %.6g, \"okay\": %s}",
        (long long)results->wrong, results->wrong ? "false" : "true", results->mean_busbw,
        o->least_bandwidth < 0 ? "\"unchecked\""
        : results->fast_enough ? "true"
                               : "false");
    tt_json_string(file, ",\n\"slowest_host\": ", results->ranks[results->slowest].host);
    put_time(file, ",\n\"errors\": [], \"end_time\": ", time(NULL));
    PUT("}\n");
}
