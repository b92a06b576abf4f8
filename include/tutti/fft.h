/* Fast Fourier transforms of a rank's own data. */
#ifndef TUTTI_FFT_H
#define TUTTI_FFT_H

#include "tutti/recorder.h"

/* The bit of an axis in a set of axes. */
#define TUTTI_AXIS(axis) (1U << (axis))

typedef enum tutti_fft_direction {
    TUTTI_FFT_FORWARD = -1, /* the sign of the exponent */
    TUTTI_FFT_INVERSE = 1
} tutti_fft_direction;

/* Transforms along one to three `axes`; the other axes are a batch. `in` and `out` have one shape
 * and one complex type, and are the same view or do not overlap. Neither direction is scaled. */
TUTTI_API tutti_status tutti_fft(tutti_recorder *rec, tutti_view in, tutti_view out, unsigned axes,
                                 tutti_fft_direction direction);

#ifndef TUTTI_NO_CALL_SITES
#define tutti_fft(rec, ...) tutti_fft(TUTTI_HERE(rec), __VA_ARGS__)
#endif

#endif
