/* Elements and reductions, worked out slowly and plainly, with no code from the library. */
#ifndef TUTTI_TESTS_REFERENCE_H
#define TUTTI_TESTS_REFERENCE_H

#include <tutti.h>

#include <stdbool.h>

/* An element of any type but the accumulator. */
typedef struct {
    uint64_t bits; /* an integer, sign-extended */
    double re, im; /* a float, or a located value and its index */
} number;

bool is_integer(tutti_type type);
bool is_complex(tutti_type type);
bool is_located(tutti_type type);

/* Half the distance from 1 to the next number of a float type. */
double unit_roundoff(tutti_type type);

number load_number(tutti_type type, const void *element);

/* A float must be one that the type holds exactly, or for f32 and f64, is rounded. */
void store_number(tutti_type type, number value, void *element);

/* An input whose reduction over up to 8 ranks is exact in any order. */
number input_number(tutti_type type, tutti_reduce_kind kind, int from_rank, uint64_t random);

/* An average or a pre-multiplied sum counts as a sum. */
number reduce_numbers(tutti_type type, tutti_reduce_kind kind, number a, number b);

number average_of_sum(tutti_type type, number sum, int count);

#endif
