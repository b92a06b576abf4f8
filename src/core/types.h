/* The tables of element types and reductions. */
#ifndef TT_CORE_TYPES_H
#define TT_CORE_TYPES_H

#include "core/util.h"
#include "tutti/collective.h"

typedef enum tt_family {
    TT_SIGNED_FAMILY = 1,
    TT_UNSIGNED_FAMILY = 2,
    TT_SMALL_FAMILY = 4, /* floats narrower than f32 */
    TT_REAL_FAMILY = 8,
    TT_COMPLEX_FAMILY = 16,
    TT_LOCATED_FAMILY = 32,
    TT_EXACT_FAMILY = 64,
    TT_INTEGERS = TT_SIGNED_FAMILY | TT_UNSIGNED_FAMILY,
    TT_ORDERED = TT_INTEGERS | TT_SMALL_FAMILY | TT_REAL_FAMILY,
    TT_NUMBERS = TT_ORDERED | TT_COMPLEX_FAMILY
} tt_family;

typedef struct tt_type_info {
    const char *name;
    int32_t size, alignment;
    tt_family family;
    tutti_type value; /* what zips compute in */
} tt_type_info;

extern const tt_type_info tt_types[TUTTI_TYPE_COUNT];

static inline bool tt_type_valid(tutti_type type)
{
    return (unsigned)type < TUTTI_TYPE_COUNT;
}

static inline int64_t tt_size_of(tutti_type type)
{
    return tt_types[type].size;
}

static inline bool tt_type_in(tutti_type type, unsigned families)
{
    return (tt_types[type].family & families) != 0;
}

/* The complex type of a real or complex type's precision. */
static inline tutti_type tt_complex_type(tutti_type type)
{
    return tt_types[type].value == TUTTI_F32 ? TUTTI_C64 : TUTTI_C128;
}

/* The numbers in an element: two in a complex, or in a value with its location. */
static inline int tt_parts_of(tutti_type type)
{
    return tt_type_in(type, TT_COMPLEX_FAMILY | TT_LOCATED_FAMILY) ? 2 : 1;
}

/* How one of those numbers is stored. */
tutti_type tt_part_type(tutti_type type, int part);

/* A reduction for the library's own use. On tutti_i64_loc elements, it ors the values and xors the
 * indices, so that one allreduce can merge both flags and checksums. */
#define TT_REDUCE_MERGE TUTTI_REDUCE_COUNT

bool tt_reduction_takes(tutti_reduce_kind kind, tutti_type type);

#endif
