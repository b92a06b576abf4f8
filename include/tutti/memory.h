/* Backend memory, copies and fills. */
#ifndef TUTTI_MEMORY_H
#define TUTTI_MEMORY_H

#include "tutti/recorder.h"

/* Allocates `count` uninitialised elements on the backend. Not collective. Near ranks reach this
 * memory directly, so collectives on it are faster than on malloc or cudaMalloc memory. */
TUTTI_API tutti_status tutti_alloc(tutti_comm *comm, tutti_type type, int64_t count,
                                   tutti_view *view);

/* The same in host memory that the backend reaches too. Operations write it without holding up the
 * host, which can read it once a ticket or a wait says that they are done. */
TUTTI_API tutti_status tutti_alloc_host(tutti_comm *comm, tutti_type type, int64_t count,
                                        tutti_view *view);

/* Frees what either gave. The memory lasts until queued work and programs are done with it. */
TUTTI_API tutti_status tutti_free(tutti_comm *comm, tutti_view view);

/* Copies between views of one type and count, element by element in order. Either may be in host
 * memory. With a live count, both have one shape and are in backend memory. */
TUTTI_API tutti_status tutti_copy(tutti_recorder *rec, tutti_view from, tutti_view to);

/* Sets every element to `*element`, which is in host memory, has the view's type and is read now.
 * Accumulators can only be set to zero. */
TUTTI_API tutti_status tutti_fill(tutti_recorder *rec, const void *element, tutti_view to);

/* Copies a host array into a view. Leave the array alone until a wait has returned. This and
 * tutti_download take a live view's whole capacity. */
TUTTI_API tutti_status tutti_upload(tutti_recorder *rec, const void *from, tutti_view to);

/* Copies a view into a host array, which is ready when a wait has returned. */
TUTTI_API tutti_status tutti_download(tutti_recorder *rec, tutti_view from, void *to);

#ifndef TUTTI_NO_CALL_SITES
#define tutti_copy(rec, ...) tutti_copy(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_fill(rec, ...) tutti_fill(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_upload(rec, ...) tutti_upload(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_download(rec, ...) tutti_download(TUTTI_HERE(rec), __VA_ARGS__)
#endif

#endif
