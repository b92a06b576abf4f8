/* Checks on the views that callers pass, before anything runs. */
#ifndef TT_OPS_CHECK_H
#define TT_OPS_CHECK_H

#include "record/recorder.h"

enum {
    TT_READ = 1,
    TT_WRITTEN = 2,
    TT_MAY_BE_ON_HOST = 4, /* the op stages dense host memory that the backend cannot reach */
    TT_MAY_BE_LIVE = 8
};

/* Fills `buffer`, except for its blocks. `name` is what the caller calls the view. */
tutti_status tt_check_view(const tutti_recorder *rec, const tutti_view *view, const char *name,
                           unsigned use, tt_buffer *buffer);

/* Checks only the live count of a view that has one. */
tutti_status tt_check_live(const tutti_recorder *rec, const tutti_view *view);

/* Whether tt_check_view would find nothing wrong with the place of a view that starts at `data`. */
static inline bool tt_is_reachable(const tutti_recorder *rec, const void *data,
                                   const tt_footprint *footprint)
{
    tt_backend *backend = rec->session->backend;
    const tt_allocation *own = tt_heap_find(rec->session->heap, data);
    if (own)
        return own->users && tt_footprint_within(footprint, (uintptr_t)own->base,
                                                 (uintptr_t)own->base + (uintptr_t)own->bytes);
    const tt_location foreign = backend->ops->locate(backend, data);
    return foreign.kind != TT_OTHER_DEVICE && foreign.kind != TT_HOST_ONLY &&
           (!foreign.high || tt_footprint_within(footprint, foreign.low, foreign.high));
}

/* Refuses a pointer that the host is to read, if it is NULL or on a GPU. */
tutti_status tt_check_host_pointer(const tutti_recorder *rec, const void *pointer,
                                   const char *name);

/* Refuses an output that would overwrite a live count, which may be NULL. */
tutti_status tt_check_spares_count(const tutti_view *output, const int64_t *live);

/* Finishes the chain that describes the call at `site`. */
tutti_status tt_check_chain(tt_chain *chain, const char *site);

/* Refuses two views that share bytes, unless they are the same elements. */
tutti_status tt_check_apart(const tutti_view *a, const char *a_name, const tutti_view *b,
                            const char *b_name);

#endif
