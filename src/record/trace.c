/* Each rank keeps a bounded ring of spans and adds them to the file by itself, under a lock. So a
 * trace needs no communication, and survives a failure. The file is whole JSON after each write. */
#include "record/trace.h"

#include "collective/signature.h"
#include "collective/wait.h"
#include "core/json.h"
#include "topology/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { SPANS = 4096, DEEPEST = 8 };
#define ENDING "\n]\n"

typedef struct {
    char name[TT_NAME_BYTES];
    const char *site;
    double begin, end;
    int stream;
    int stamp; /* the first of its two on the device, or -1 */
} span;

struct tt_trace {
    tt_session *session;
    int file; /* or -1, for ranges alone */
    int world_rank, depth;
    double epoch;       /* makes tt_now the time of day, which all hosts share */
    span open[DEEPEST]; /* by depth */
    uint64_t ended, written;
    int stamps;         /* the last that was taken */
    int anchor;         /* a stamp that the device has passed, */
    double anchor_time; /* and when */
    uint64_t named;     /* a bit for each stream that the file has a name for */
    tt_error error;
    span ring[];
};

/* Stamps go in pairs, of which there are enough that none in the ring is taken again. */
static int take_stamps(tt_trace *trace)
{
    do
        trace->stamps = (trace->stamps + 2) % (2 * (SPANS + 2 * DEEPEST));
    while (trace->stamps == trace->anchor);
    return trace->stamps;
}

static tutti_status file_error(const char *doing)
{
    return tt_fail(TUTTI_ERR_SYSTEM, "cannot %s the file of TUTTI_TRACE: %s", doing,
                   strerror(errno));
}

/* `events` begins with a comma. It takes the place of the file's ENDING, and has its own. */
static tutti_status append(int file, char *events, size_t size)
{
    if (flock(file, LOCK_EX) != 0)
        return file_error("lock");
    const off_t place = tt_max(lseek(file, 0, SEEK_END) - (off_t)strlen(ENDING), 0);
    ssize_t done = 0;
    events[0] = place ? ',' : '[';
    for (size_t first = 0; first < size && done >= 0; first += (size_t)done)
        done = pwrite(file, events + first, size - first, place + (off_t)first);
    const tutti_status status = done < 0 ? file_error("write to") : TUTTI_OK;
    (void)flock(file, LOCK_UN);
    return status;
}

static void add_label(const tt_trace *trace, const char *kind, int thread, const char *label,
                      FILE *text)
{
    (void)fprintf(text,
                  ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":",
                  kind, trace->world_rank + 1, thread);
    tt_json_string(text, "", label);
    (void)fprintf(text, "}}");
}

/* Thread numbers are the file's, not each process's. Track 0 is the host. */
static int thread_of(const tt_trace *trace, int track)
{
    return 100 * (trace->world_rank + 1) + track;
}

static void add_event(tt_trace *trace, const span *s, int track, FILE *text)
{
    if (!(trace->named >> track & 1)) {
        char label[32] = "host";
        if (track)
            (void)snprintf(label, sizeof label, "GPU %s stream %d",
                           track - 1 < TT_COMPUTE_STREAMS ? "compute" : "link", track - 1);
        add_label(trace, "thread", thread_of(trace, track), label, text);
        trace->named |= UINT64_C(1) << track;
    }
    /* In whole numbers, since printf's decimal point follows the locale. */
    const long long begin = llround(1e9 * (trace->epoch + s->begin)),
                    length = tt_max(llround(1e9 * (trace->epoch + s->end)) - begin, 0);
    (void)fprintf(
        text,
        ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":%lld.%03lld,\"dur\":%lld.%03lld,\"name\":",
        trace->world_rank + 1, thread_of(trace, track), begin / 1000, begin % 1000, length / 1000,
        length % 1000);
    tt_json_string(text, "", s->name);
    (void)fprintf(text, ",\"args\":{\"site\":");
    tt_json_string(text, "", s->site ? tt_site_text(s->site) : "");
    (void)fprintf(text, "}}");
}

/* The device gives short gaps precisely, so each span is timed from the last. One that it has not
 * finished is left out. */
static void add_device_event(tt_trace *trace, span s, FILE *text)
{
    tt_backend *backend = trace->session->backend;
    double delay = 0, length = 0;
    if (!backend->device->between_stamps(backend, trace->anchor, s.stamp, &delay) ||
        !backend->device->between_stamps(backend, s.stamp, s.stamp + 1, &length))
        return;
    trace->anchor = s.stamp;
    s.begin = trace->anchor_time += delay;
    s.end = s.begin + length;
    add_event(trace, &s, 1 + (int)tt_min(s.stream, 62), text);
}

static void add_spans(tt_trace *trace, uint64_t first, FILE *text)
{
    char label[TT_HOST_NAME_BYTES + 32];
    (void)snprintf(label, sizeof label, "rank %d (%s)", trace->world_rank,
                   trace->session->peers[trace->session->rank].host);
    add_label(trace, "process", thread_of(trace, 0), label, text);
    for (uint64_t k = first; k < trace->written; k++) {
        const span *s = &trace->ring[k % SPANS];
        add_event(trace, s, 0, text);
        if (trace->session->backend->device && s->stamp >= 0)
            add_device_event(trace, *s, text);
    }
    (void)fputs(ENDING, text);
}

static void write_spans(tt_trace *trace, uint64_t end)
{
    char *events = NULL;
    size_t size = 0;
    const uint64_t first = trace->written;
    tt_error pending = {0}; /* a span may be ending around a call that failed */
    tt_error_keep(&pending, TUTTI_ERR_SYSTEM);
    trace->written = end;
    FILE *text = open_memstream(&events, &size);
    if (text)
        add_spans(trace, first, text);
    const bool whole = text && !ferror(text);
    if (text && fclose(text) == 0 && whole)
        tt_error_keep(&trace->error, append(trace->file, events, size));
    else
        tt_error_keep(&trace->error, tt_out_of_memory("a trace"));
    free(events);
    (void)tt_error_raise(&pending);
}

void tt_trace_begin(tt_trace *trace, const char *name, const char *site, int stream)
{
    tt_backend *backend = trace->session->backend;
    if (backend->device)
        backend->device->range(name);
    if (trace->depth++ >= DEEPEST || trace->file < 0)
        return;
    span *s = &trace->open[trace->depth - 1];
    *s = (span){.site = site, .stream = stream, .stamp = -1};
    memcpy(s->name, name, strnlen(name, sizeof s->name - 1));
    if (backend->device && stream != TT_HOST_ONLY_SPAN && !trace->session->capturing) {
        s->stamp = take_stamps(trace);
        backend->device->stamp(backend, s->stamp);
    }
    s->begin = tt_now();
}

void tt_trace_end(tt_trace *trace)
{
    tt_backend *backend = trace->session->backend;
    if (backend->device)
        backend->device->range(NULL);
    if (--trace->depth >= DEEPEST || trace->file < 0)
        return;
    span *s = &trace->open[trace->depth];
    s->end = tt_now();
    if (backend->device && s->stamp >= 0)
        backend->device->stamp(backend, s->stamp + 1);
    trace->ring[trace->ended++ % SPANS] = *s;
    /* After a failure the job may end at any time. Else the device has most likely finished the
     * older half. */
    if (trace->session->tainted && trace->depth == 0)
        write_spans(trace, trace->ended);
    else if (trace->ended - trace->written == SPANS)
        write_spans(trace, trace->ended - SPANS / 2);
}

static tutti_status start_file(tt_trace *trace)
{
    static atomic_flag emptied = ATOMIC_FLAG_INIT;
    tt_session *session = trace->session;
    tt_backend *backend = session->backend;
    struct timespec day;
    TT_TRY(TT_MPI(MPI_Comm_rank, MPI_COMM_WORLD, &trace->world_rank));
    const bool first = trace->world_rank == 0 && !atomic_flag_test_and_set(&emptied);
    trace->file =
        open(session->settings.trace, O_RDWR | O_CREAT | O_CLOEXEC | (first ? O_TRUNC : 0), 0666);
    if (trace->file < 0)
        return tt_fail(TUTTI_ERR_SYSTEM, "TUTTI_TRACE is %s, which cannot be opened: %s",
                       session->settings.trace, strerror(errno));
    (void)clock_gettime(CLOCK_REALTIME, &day);
    /* A double has no room for nanoseconds since 1970. */
    trace->epoch = (double)(day.tv_sec % (1 << 22)) + 1e-9 * (double)day.tv_nsec - tt_now();
    if (backend->device) {
        backend->device->stamp(backend, 0);
        TT_TRY(tt_queue_wait(session, 0));
        trace->anchor_time = tt_now();
    }
    return TUTTI_OK;
}

tutti_status tt_trace_open(tt_session *session, tt_trace **opened)
{
    if (!session->settings.trace && !(session->backend->device && session->settings.profiled))
        return TUTTI_OK;
    tt_trace *trace = *opened =
        calloc(1, sizeof *trace + (session->settings.trace ? SPANS * sizeof(span) : 0));
    if (!trace)
        return tt_out_of_memory("a trace");
    trace->session = session;
    trace->file = -1;
    return session->settings.trace ? start_file(trace) : TUTTI_OK;
}

tutti_status tt_trace_close(tt_trace *trace)
{
    if (!trace)
        return TUTTI_OK;
    if (trace->ended)
        write_spans(trace, trace->ended);
    if (trace->file >= 0 && close(trace->file) != 0)
        tt_error_keep(&trace->error, file_error("write to"));
    const tutti_status status = tt_error_raise(&trace->error);
    free(trace);
    return status;
}
