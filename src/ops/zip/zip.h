/* Zips for other operations. */
#ifndef TT_OPS_ZIP_ZIP_H
#define TT_OPS_ZIP_ZIP_H

#include "record/recorder.h"
#include "tutti/arg.h"

/* Describes `target = expression` in the recorder's chain. In the expression, `x` is `source`,
 * which also gives the shape. */
tutti_status tt_zip_formula(tutti_recorder *rec, const char *site, const char *expression,
                            const tutti_arg *args, size_t count, const tutti_view *source,
                            const tutti_view *target);

#endif
