/* Spans around ops: NVTX ranges on a device under a profiler, and with TUTTI_TRACE, a timeline in
 * Chrome's format. */
#ifndef TT_RECORD_TRACE_H
#define TT_RECORD_TRACE_H

#include "collective/session.h"

typedef struct tt_trace tt_trace;

/* Leaves `*trace` NULL if there is nothing to do. */
tutti_status tt_trace_open(tt_session *session, tt_trace **trace);

/* Writes what is left, and returns the first error of any write. The backend is still open. */
tutti_status tt_trace_close(tt_trace *trace);

/* The stream of a span that queues nothing itself. */
enum { TT_HOST_ONLY_SPAN = -1 };

/* Spans nest. `site` lasts as long as the process. */
void tt_trace_begin(tt_trace *trace, const char *name, const char *site, int stream);
void tt_trace_end(tt_trace *trace);

static inline void tt_span_end(tt_trace *const *trace)
{
    if (*trace)
        tt_trace_end(*trace);
}

/* A span to the end of the scope. With no trace, the other arguments are not evaluated. */
#define TT_SPAN(trace, name, site, stream)                                                         \
    tt_trace *const span __attribute__((cleanup(tt_span_end))) = (trace);                          \
    if (__builtin_expect(span != NULL, 0))                                                         \
    tt_trace_begin(span, name, site, stream)

#endif
