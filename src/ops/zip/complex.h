/* Complex arithmetic in terms of real nodes. */
#ifndef TT_OPS_ZIP_COMPLEX_H
#define TT_OPS_ZIP_COMPLEX_H

#include "ops/zip/value.h"

static inline tutti_type tt_complex_type(tutti_type real)
{
    return real == TUTTI_F32 ? TUTTI_C64 : TUTTI_C128;
}

/* The arguments have one precision, and at least one is complex. */
tt_value tt_complex_apply(tt_chain *chain, tt_function function, const tt_value *arguments);

#endif
