/* The named arguments of zips and user ops. */
#ifndef TUTTI_ARG_H
#define TUTTI_ARG_H

#include "tutti/view.h"

/* What a user op does with a view. A zip works that out from its text. */
typedef enum tutti_access { TUTTI_READ = 1, TUTTI_WRITE = 2, TUTTI_UPDATE = 3 } tutti_access;

/* Make one with the macros or functions below. */
typedef struct tutti_arg {
    const char *name;
    enum { TUTTI_ARG_VIEW = 1, TUTTI_ARG_PARAM, TUTTI_ARG_BUNDLE } kind;
    tutti_access access;
    tutti_view view;   /* of a parameter, only the type counts */
    uint64_t value[2]; /* a parameter's bytes */
    const struct tutti_arg *members;
    size_t count;
} tutti_arg;

/* A view under a name. */
TUTTI_API tutti_arg tutti_arg_view(const char *name, tutti_view view);

/* The same, with what a user op does to it. */
TUTTI_API tutti_arg tutti_arg_access(const char *name, tutti_view view, tutti_access access);

/* A scalar under a name. The value is read now; tutti_program_set changes it between replays. */
TUTTI_API tutti_arg tutti_arg_param(const char *name, tutti_type type, const void *value);

/* Views of one shape, zipped element by element. A zip's text calls them `name.member`. A member
 * may be a parameter or a bundle itself. The array is borrowed, so it must outlive the result. */
TUTTI_API tutti_arg tutti_arg_bundle(const char *name, const tutti_arg *members, size_t count);

/* A tutti_view variable, under its own name. */
#define TUTTI_VIEW(variable) tutti_arg_view(#variable, variable)
#define TUTTI_READS(variable) tutti_arg_access(#variable, variable, TUTTI_READ)
#define TUTTI_WRITES(variable) tutti_arg_access(#variable, variable, TUTTI_WRITE)
#define TUTTI_UPDATES(variable) tutti_arg_access(#variable, variable, TUTTI_UPDATE)

/* One member in each of `count` structs, under the member's name. */
#define TUTTI_MEMBER(structs, member, count)                                                       \
    tutti_arg_view(#member, TUTTI_FIELD(structs, member, count))

/* A scalar variable, under its own name. */
#define TUTTI_PARAM(variable) tutti_arg_param(#variable, TUTTI_TYPE_OF(variable), &(variable))

/* Its arguments as an array and a count. The array lasts to the end of the block in C, and of the
 * statement in C++. */
#ifdef __cplusplus
template <size_t N> const tutti_arg *tutti_arg_list(const tutti_arg (&args)[N])
{
    return args;
}
template <size_t N> char (&tutti_arg_count(const tutti_arg (&args)[N]))[N];
#define TUTTI_ARGS(...) tutti_arg_list({__VA_ARGS__}), sizeof tutti_arg_count({__VA_ARGS__})
#else
#define TUTTI_ARGS(...)                                                                            \
    (const tutti_arg[]){__VA_ARGS__}, sizeof((const tutti_arg[]){__VA_ARGS__}) / sizeof(tutti_arg)
#endif

/* A bundle of the further arguments. */
#define TUTTI_BUNDLE(name, ...) tutti_arg_bundle(name, TUTTI_ARGS(__VA_ARGS__))

#endif
