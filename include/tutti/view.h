/* Element types, and views: the description of an array that every operation takes. */
#ifndef TUTTI_VIEW_H
#define TUTTI_VIEW_H

#include "tutti/status.h"

#include <stddef.h>
#include <stdint.h>

typedef enum tutti_type {
    TUTTI_I8,
    TUTTI_U8,
    TUTTI_I16,
    TUTTI_U16,
    TUTTI_I32,
    TUTTI_U32,
    TUTTI_I64,
    TUTTI_U64,
    TUTTI_F8E4M3,
    TUTTI_F8E5M2,
    TUTTI_F16,
    TUTTI_BF16,
    TUTTI_F32,
    TUTTI_F64,
    TUTTI_C64,     /* two f32: real, imaginary */
    TUTTI_C128,    /* two f64 */
    TUTTI_I32_LOC, /* a value and where it is, for TUTTI_MINLOC and TUTTI_MAXLOC */
    TUTTI_I64_LOC,
    TUTTI_F32_LOC,
    TUTTI_F64_LOC,
    TUTTI_ACCUMULATOR, /* an exact sum that has not been rounded; all bits zero is 0 */
    TUTTI_TYPE_COUNT
} tutti_type;

typedef struct tutti_i32_loc {
    int32_t value, index;
} tutti_i32_loc;

typedef struct tutti_i64_loc {
    int64_t value, index;
} tutti_i64_loc;

typedef struct tutti_f32_loc {
    float value;
    int32_t index;
} tutti_f32_loc;

typedef struct tutti_f64_loc {
    double value;
    int64_t index;
} tutti_f64_loc;

/* The bytes in one element, or 0 if `type` is not a type. */
TUTTI_API size_t tutti_type_size(tutti_type type);

/* The name of a type, such as "f32". */
TUTTI_API const char *tutti_type_name(tutti_type type);

/* The indices begin to begin + count - 1 out of 0 to total - 1. */
typedef struct tutti_range {
    int64_t begin, count, total;
} tutti_range;

/* Part `part` of `total` indices cut into `parts` runs whose lengths differ by at most one. Invalid
 * arguments give a negative count, which every operation refuses. */
TUTTI_API tutti_range tutti_range_part(int64_t total, int parts, int part);

#define TUTTI_MAX_AXES 4

typedef struct tutti_axis {
    int64_t extent; /* elements in this view */
    int64_t stride; /* bytes from one to the next; may be zero or negative */
    int64_t offset; /* the global coordinate of the first */
    int64_t global; /* elements in the whole distributed array */
} tutti_axis;

/* Elements are numbered as in a C array: the last axis runs fastest. A view owns nothing, so copy
 * it freely. The functions below cannot fail: a mistake gives a view that carries a `fault`, and
 * the operation that receives it reports that. */
typedef struct tutti_view {
    void *data; /* the first element; for a temporary, its byte offset */
    tutti_type type;
    int32_t axes;
    uint64_t temp;       /* which temporary, or 0 for the caller's memory */
    const char *fault;   /* NULL, or why the view is unusable */
    const int64_t *live; /* NULL, or the count that tutti_view_live gave it */
    tutti_axis axis[TUTTI_MAX_AXES];
} tutti_view;

/* `count` elements side by side. `data` may be NULL when `count` is 0. */
TUTTI_API tutti_view tutti_view_array(const void *data, tutti_type type, int64_t count);

/* `count` elements that lie `stride` bytes apart. */
TUTTI_API tutti_view tutti_view_strided(const void *data, tutti_type type, int64_t count,
                                        int64_t stride);

/* The elements of an evenly spaced view as a C array of `axes` extents with the same product. */
TUTTI_API tutti_view tutti_view_reshape(tutti_view view, int axes, const int64_t *extents);

/* Elements begin to begin + count - 1 along an axis. They keep their global coordinates. */
TUTTI_API tutti_view tutti_view_slice(tutti_view view, int axis, int64_t begin, int64_t count);

/* The elements at one index along an axis, without that axis. The others keep their global
 * coordinates. A view of one axis gives one element. */
TUTTI_API tutti_view tutti_view_select(tutti_view view, int axis, int64_t index);

/* Every `step`th element along an axis, from the first. Its coordinates restart at 0. */
TUTTI_API tutti_view tutti_view_step(tutti_view view, int axis, int64_t step);

/* An axis in reverse order. Its coordinates restart at 0. */
TUTTI_API tutti_view tutti_view_reverse(tutti_view view, int axis);

/* The same elements with two axes exchanged. No data moves. */
TUTTI_API tutti_view tutti_view_transpose(tutti_view view, int axis, int other);

/* Repeats the view `extent` times along a new axis, which gets the number `axis`. Read-only. */
TUTTI_API tutti_view tutti_view_broadcast(tutti_view view, int axis, int64_t extent);

/* Declares which part of a distributed array an axis holds. `range.count` must be its extent. */
TUTTI_API tutti_view tutti_view_place(tutti_view view, int axis, tutti_range range);

/* Only the first `count` elements along axis 0, whose extent becomes a capacity. `count` is one i64
 * in backend memory, read each time an operation runs. For zips, fills, copies and user ops. */
TUTTI_API tutti_view tutti_view_live(tutti_view view, tutti_view count);

/* The number of elements, live or not, or -1 if the view is unusable. */
TUTTI_API int64_t tutti_view_count(tutti_view view);

/* The tutti_type of an integer, float, double or complex expression. */
#ifdef __cplusplus
#define TUTTI_TYPE_OF(x) tutti_type_of(static_cast<decltype(tutti_decay(x)) *>(nullptr))
template <class T> T tutti_decay(T);
template <class T> constexpr tutti_type tutti_type_of(T *)
{
    static_assert(T(1) / T(2) == T(0), "not a type that TUTTI_TYPE_OF knows");
    return static_cast<tutti_type>((sizeof(T) == 8 ? 6 : sizeof(T) / 2 * 2) + (T(0) < T(-1)));
}
constexpr tutti_type tutti_type_of(float *)
{
    return TUTTI_F32;
}
constexpr tutti_type tutti_type_of(double *)
{
    return TUTTI_F64;
}
template <template <class> class Complex, class T> constexpr tutti_type tutti_type_of(Complex<T> *)
{
    static_assert(T(0.5) != T(0) && sizeof(T) <= sizeof(double),
                  "the parts must be float or double");
    return sizeof(T) == sizeof(float) ? TUTTI_C64 : TUTTI_C128;
}
#else
/* clang-format off */
#define TUTTI_TYPE_OF(x) _Generic((x),                                                             \
    signed char: TUTTI_I8, unsigned char: TUTTI_U8, short: TUTTI_I16, unsigned short: TUTTI_U16,   \
    int: TUTTI_I32, unsigned: TUTTI_U32, long: TUTTI_I64, unsigned long: TUTTI_U64,                \
    long long: TUTTI_I64, unsigned long long: TUTTI_U64, float: TUTTI_F32, double: TUTTI_F64,      \
    float _Complex: TUTTI_C64, double _Complex: TUTTI_C128)
/* clang-format on */
#endif

/* A view of `count` elements at a typed pointer. */
#define TUTTI_ARRAY(pointer, count) tutti_view_array(pointer, TUTTI_TYPE_OF(*(pointer)), count)

/* A view of one member in each of `count` structs. */
#define TUTTI_FIELD(structs, member, count)                                                        \
    tutti_view_strided(&(structs)->member, TUTTI_TYPE_OF((structs)->member), count,                \
                       (int64_t)sizeof *(structs))

#endif
