/* Fast Fourier transforms of a rank's own data. docs/fft.md has the layouts and what fuses. */
#ifndef TUTTI_FFT_H
#define TUTTI_FFT_H

#include "tutti/arg.h"
#include "tutti/recorder.h"

/* The bit of an axis in a set of axes. */
#define TUTTI_AXIS(axis) (1U << (axis))

typedef enum tutti_fft_direction {
    TUTTI_FFT_FORWARD = -1, /* the sign of the exponent */
    TUTTI_FFT_INVERSE = 1
} tutti_fft_direction;

/* Transforms along one to three `axes`; the other axes are a batch. The views have one precision,
 * and their types give the kind: complex to complex, real to complex (forward) or complex to real
 * (inverse). Along the last of `axes`, n real numbers go with n / 2 + 1 complex ones. The views do
 * not overlap, or are the same, or one is tutti_view_reals of the other. Nothing is scaled, and an
 * `in` that is not `out` is kept. */
TUTTI_API tutti_status tutti_fft(tutti_recorder *rec, tutti_view in, tutti_view out, unsigned axes,
                                 tutti_fft_direction direction);

/* The first `count` real numbers in each row of a complex view, for a real transform in place. The
 * elements of a row must lie side by side. */
TUTTI_API tutti_view tutti_view_reals(tutti_view complex_view, int64_t count);

/* What a callback is for. It must fit the type of `in` or `out`. */
typedef enum tutti_fft_callback_kind {
    TUTTI_FFT_NO_CALLBACK,
    TUTTI_FFT_LOAD_F32,
    TUTTI_FFT_LOAD_F64,
    TUTTI_FFT_LOAD_C64,
    TUTTI_FFT_LOAD_C128,
    TUTTI_FFT_STORE_F32,
    TUTTI_FFT_STORE_F64,
    TUTTI_FFT_STORE_C64,
    TUTTI_FFT_STORE_C128
} tutti_fft_callback_kind;

/* Changes each element as a transform loads or stores it. Give `expression` or `source`. */
typedef struct tutti_fft_callback {
    tutti_fft_callback_kind kind;
    /* A zip expression in which `x` is the element, and the names that it uses besides. */
    const char *expression;
    const tutti_arg *args;
    size_t count;
    /* Or, on CUDA only, the source and the name of a device function as cufftXtSetJITCallback takes
     * it. Its caller information is the address of `data`, which it may read and write. */
    const char *source, *name;
    tutti_view data;
} tutti_fft_callback;

enum {
    TUTTI_FFT_NORMALIZE = 1,      /* divide by the number of points, before any store callback */
    TUTTI_FFT_OVERWRITE_INPUT = 2 /* `in` may be destroyed, which saves a complex-to-real a copy */
};

/* Zero the fields that you do not set. */
typedef struct tutti_fft_options {
    unsigned flags;
    tutti_fft_callback load, store;
} tutti_fft_options;

/* As tutti_fft. `options` may be NULL. */
TUTTI_API tutti_status tutti_fft_with(tutti_recorder *rec, tutti_view in, tutti_view out,
                                      unsigned axes, tutti_fft_direction direction,
                                      const tutti_fft_options *options);

#ifndef TUTTI_NO_CALL_SITES
#define tutti_fft(rec, ...) tutti_fft(TUTTI_HERE(rec), __VA_ARGS__)
#define tutti_fft_with(rec, ...) tutti_fft_with(TUTTI_HERE(rec), __VA_ARGS__)
#endif

#endif
