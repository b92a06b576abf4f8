/* What the FFT suites share: a reference in long double, and arrays with padding to watch. */
#ifndef TUTTI_TESTS_SPECTRA_H
#define TUTTI_TESTS_SPECTRA_H

#include "support.h"

#include <complex.h>

typedef long double complex precise;

typedef enum { C2C, R2C, C2R, FFT_KINDS } fft_kind;

/* How a view lies in its allocation. The first three keep the elements of a row side by side. */
typedef enum { DENSE, PADDED, UPSIDE_DOWN, SPREAD, TRANSPOSED, REVERSED, LAYOUTS } layout;

typedef struct {
    tutti_view view;
    tutti_view owned; /* the view, or the complex one that a real view shares its rows with */
    tutti_view bytes; /* the allocation, in which all else is padding */
} padded_array;

typedef struct {
    fft_kind kind;
    bool doubles, in_place;
    bool inverse;                    /* only C2C has the choice */
    int64_t extents[TUTTI_MAX_AXES]; /* in points */
    int axes;
    unsigned along, flags;
    layout layouts[2];
    mode how;
    /* Made by `set_up_transform`. */
    tutti_fft_direction direction;
    padded_array in, out;
    precise *input, *wanted;
} transform;

bool is_real(tutti_type type);

/* All of it is NaN at first. */
padded_array make_array(tutti_type type, int axes, const int64_t *extents, layout style);

/* Rounds `values` to the array's type, and stores them. */
void put_values(const padded_array *array, precise *values);

/* Waits, and fails if the padding has changed. */
precise *get_values(const padded_array *array);

/* The rms error, as a part of the rms of `wanted`. */
double relative_error(const precise *got, const precise *wanted, int64_t count);

/* What that may be after a transform or two. */
double error_bound(tutti_type type);

/* The transform of `input`, as the flags scale it. */
precise *reference_transform(const transform *t, const precise *input);

/* Describes it, makes its arrays and a random input, and works out the result. */
void set_up_transform(transform *t);

/* Checks the result, that a separate input is kept, and the padding. Returns the error. */
double check_transform(const transform *t);

/* Sets it up, runs it with nothing beside it, and checks it. */
double try_transform(transform *t);

/* What tutti_program_print writes. */
const char *text_of(const tutti_program *program);

#endif
