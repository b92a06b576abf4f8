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

/* Finishes the chain that describes the call at `site`. */
tutti_status tt_check_chain(tt_chain *chain, const char *site);

/* Refuses two views that share bytes, unless they are the same elements. */
tutti_status tt_check_apart(const tutti_view *a, const char *a_name, const tutti_view *b,
                            const char *b_name);

#endif
