/* Complex arithmetic in terms of real nodes. */
#ifndef TT_OPS_ZIP_COMPLEX_H
#define TT_OPS_ZIP_COMPLEX_H

#include "ops/zip/value.h"

/* The arguments have one precision, and at least one is complex. */
tt_value tt_complex_apply(tt_chain *chain, tt_function function, const tt_value *arguments);

#endif
