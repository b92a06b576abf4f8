/* Zips: element-by-element statements over views of one shape. docs/zip.md has the language. */
#ifndef TUTTI_ZIP_H
#define TUTTI_ZIP_H

#include "tutti/arg.h"
#include "tutti/recorder.h"

/* Queues the statements in `text`, with the names in `args`. */
TUTTI_API tutti_status tutti_zip_args(tutti_recorder *rec, const char *text, const tutti_arg *args,
                                      size_t count);

/* As tutti_zip_args, with the names as further arguments. */
#define tutti_zip(rec, text, ...) tutti_zip_args(TUTTI_HERE(rec), text, TUTTI_ARGS(__VA_ARGS__))

#endif
