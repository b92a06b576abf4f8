/* Zips: element-by-element statements over views of one shape. docs/zip.md has the language. */
#ifndef TUTTI_ZIP_H
#define TUTTI_ZIP_H

#include "tutti/recorder.h"

/* A name that a zip's text can use. Make one with the macros or functions below. */
typedef struct tutti_arg {
    const char *name;
    enum { TUTTI_ARG_VIEW = 1, TUTTI_ARG_PARAM } kind;
    tutti_view view;   /* of a parameter, only the type counts */
    uint64_t value[2]; /* a parameter's bytes */
} tutti_arg;

/* A view under a name. */
TUTTI_API tutti_arg tutti_arg_view(const char *name, tutti_view view);

/* A scalar under a name. The value is read now; tutti_program_set changes it between replays. */
TUTTI_API tutti_arg tutti_arg_param(const char *name, tutti_type type, const void *value);

/* A tutti_view variable, under its own name. */
#define TUTTI_VIEW(variable) tutti_arg_view(#variable, variable)

/* A scalar variable, under its own name. */
#define TUTTI_PARAM(variable) tutti_arg_param(#variable, TUTTI_TYPE_OF(variable), &(variable))

/* Queues the statements in `text`, with the names in `args`. */
TUTTI_API tutti_status tutti_zip_args(tutti_recorder *rec, const char *text, const tutti_arg *args,
                                      size_t count);

/* As tutti_zip_args, with the names as further arguments. */
#ifdef __cplusplus
#define tutti_zip(rec, text, ...) tutti_zip_list(TUTTI_HERE(rec), text, {__VA_ARGS__})
template <size_t N>
tutti_status tutti_zip_list(tutti_recorder *rec, const char *text, const tutti_arg (&args)[N])
{
    return tutti_zip_args(rec, text, args, N);
}
#else
#define tutti_zip(rec, text, ...)                                                                  \
    tutti_zip_args(TUTTI_HERE(rec), text, (const tutti_arg[]){__VA_ARGS__},                        \
                   sizeof((const tutti_arg[]){__VA_ARGS__}) / sizeof(tutti_arg))
#endif

#endif
