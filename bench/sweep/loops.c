/* Copies and zips. */
#include "sweep/arrays.h"

#define SCALARS (ONE(TUTTI_U8) | ONE(TUTTI_I16) | LONG_INTEGERS | HALVES | REALS)
#define ANY_LAYOUT (ANY_STRIDE | ONE(RECORDS))
#define ZIP(name, kind, form, types, layouts, statements)                                          \
    {                                                                                              \
        name, kind, form, types, layouts, 24, .text = statements                                   \
    }

static const feature copies[] = {
    {"memcpy", TASK_COPY, LINE, SCALARS, ANY_LAYOUT, .usual = 24},
    {"pack", TASK_PACK, LINE, SCALARS, ONE(STRIDED), .usual = 24},
    {"unpack", TASK_UNPACK, LINE, SCALARS, ONE(STRIDED), .usual = 24},
    {"transpose", TASK_TRANSPOSE, PLANE, SCALARS, CONTIGUOUS, .usual = 23},
    {"fill", TASK_FILL, LINE, SCALARS, ANY_STRIDE, .usual = 24},
    {"upload", TASK_UPLOAD, LINE, REALS, CONTIGUOUS, .usual = 18},
    {"download", TASK_DOWNLOAD, LINE, REALS, CONTIGUOUS, .usual = 18},
    {0}};

static const feature zips[] = {
    ZIP("zip-product", TASK_PRODUCT, LINE, SCALARS | COMPLEXES, ANY_LAYOUT, "z = x * y"),
    ZIP("zip-select", TASK_SELECT, LINE, SCALARS, ANY_LAYOUT, "z = x > y ? x - y : 0"),
    {"zip-math", TASK_MATH, LINE, REALS, ANY_LAYOUT, 22, .text = "z = exp(-x) * sqrt(y) + sin(x)"},
    ZIP("zip-stencil", TASK_STENCIL, LINE, SCALARS, ANY_STRIDE, "z = x + y + w"),
    ZIP("zip-lookup", TASK_LOOKUP, BINNED, ONE(TUTTI_U8) | LONG_INTEGERS, ANY_STRIDE, "z = y[x]"),
    ZIP("zip-sum", TASK_SUM, LINE, SCALARS, ANY_STRIDE, "z = sum(x)"),
    ZIP("zip-dot", TASK_DOT, LINE, SCALARS, ANY_LAYOUT, "z = sum(x * y)"),
    ZIP("zip-max", TASK_MAX, LINE, SCALARS, ANY_STRIDE, "z = max(x)"),
    ZIP("zip-argmax", TASK_ARGMAX, LINE, SCALARS, ANY_STRIDE, "z = argmax(x)"),
    ZIP("zip-histogram", TASK_HISTOGRAM, BINNED, ONE(TUTTI_U8) | LONG_INTEGERS, ANY_STRIDE,
        "z[x] = sum(1)"),
    {"zip-binned", TASK_BINNED, BINNED, REALS, ANY_STRIDE, 22, .text = "z[i32(x)] = sum(y)"},
    ZIP("zip-scan", TASK_SCAN, LINE, LONG_INTEGERS | REALS, ANY_STRIDE, "z = scan_sum(x)"),
    {0}};

static bool reads_y(int kind)
{
    return kind == TASK_PRODUCT || kind == TASK_SELECT || kind == TASK_MATH || kind == TASK_DOT ||
           kind == TASK_LOOKUP || kind == TASK_BINNED;
}

/* The values are so small that only a scan and the functions round. */
static demand demand_of(const trial *t)
{
    const int kind = t->feature->kind;
    const int64_t n = size_of(t);
    const tutti_type type = type_in(t);
    demand d = {{{kind == TASK_FILL      ? 0
                  : kind == TASK_STENCIL ? n + 2
                                         : n,
                  type, kind == TASK_UNPACK, .on_host = kind == TASK_UPLOAD},
                 {reads_y(kind) ? n : 0, .type = type},
                 {n, type, kind == TASK_PACK, .on_host = kind == TASK_DOWNLOAD}},
                .values = t->feature->form == BINNED                ? (int)t->n[1]
                          : kind == TASK_SCAN                       ? 2
                          : kind == TASK_MAX || kind == TASK_ARGMAX ? 250
                                                                    : 11,
                .scale = kind == TASK_SCAN || kind == TASK_MATH};
    if (kind == TASK_LOOKUP)
        d.array[Y] = (array_demand){t->n[1], type, .dense = true};
    if (kind >= TASK_SUM && kind <= TASK_BINNED) {
        d.array[Z].count = t->n[1];
        d.array[Z].type = kind == TASK_ARGMAX || kind == TASK_HISTOGRAM ? TUTTI_I64 : TUTTI_F64;
        d.array[Z].dense = true;
    }
    return d;
}

static tutti_status call(ours *o, const trial *t, const tutti_view at[ARRAYS])
{
    const char *text = t->feature->text;
    switch (t->feature->kind) {
    case TASK_COPY:
    case TASK_PACK:
    case TASK_UNPACK: return tutti_copy(o->rec, at[X], at[Z]);
    case TASK_TRANSPOSE:
        return tutti_copy(o->rec, tutti_view_transpose(tutti_view_reshape(at[X], 2, t->n), 0, 1),
                          at[Z]);
    case TASK_FILL: return tutti_fill(o->rec, &(uint64_t){0}, at[Z]);
    case TASK_UPLOAD: return tutti_upload(o->rec, at[X].data, at[Z]);
    case TASK_DOWNLOAD: return tutti_download(o->rec, at[X], at[Z].data);
    case TASK_STENCIL:
        return tutti_zip(o->rec, text, tutti_arg_view("z", at[Z]),
                         tutti_arg_view("x", tutti_view_slice(at[X], 0, 0, *t->n)),
                         tutti_arg_view("y", tutti_view_slice(at[X], 0, 1, *t->n)),
                         tutti_arg_view("w", tutti_view_slice(at[X], 0, 2, *t->n)));
    default:
        return reads_y(t->feature->kind)
                   ? tutti_zip(o->rec, text, tutti_arg_view("z", at[Z]), tutti_arg_view("x", at[X]),
                               tutti_arg_view("y", at[Y]))
                   : tutti_zip(o->rec, text, tutti_arg_view("z", at[Z]),
                               tutti_arg_view("x", at[X]));
    }
}

static step *with_tutti(const side *s)
{
    return call_tutti(s, call, TUTTI_RNG_PHILOX);
}

static step *by_hand(const side *s)
{
    const task given = task_for(s);
    return BASELINE(loop)(&given);
}

static bool has_baseline(const trial *t)
{
    return t->feature->form != BINNED || t->n[1] <= (type_in(t) == TUTTI_U8 ? 256 : 1 << 22);
}

static int64_t bytes(const trial *t)
{
    return bytes_for(t, demand_of(t));
}

static outcome run(const trial *t, pace how)
{
    return contest_on_arrays(t, &(rivals){demand_of, .make = {with_tutti, by_hand}}, how);
}

const family copy_family = {"copy", copies, DIRECT_WAYS, 4, {1, 0.1}, NULL, bytes, run, NULL},
             zip_family = {"zip", zips, DIRECT_WAYS, 4, {1.5, 0.1}, has_baseline, bytes, run, NULL};
