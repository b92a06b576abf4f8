/* Trials in which the two sides work on arrays of their own, laid out and filled alike. */
#ifndef TUTTI_BENCH_SWEEP_ARRAYS_H
#define TUTTI_BENCH_SWEEP_ARRAYS_H

#include "steps/ours.h"
#include "sweep/sweep.h"

enum { X, Y, Z, ARRAYS }; /* two inputs and the output */

typedef struct array_demand {
    int64_t count;
    tutti_type type;
    bool dense, on_host; /* whatever the layout */
    int64_t n[3];        /* its shape, if it has more than one axis */
} array_demand;

typedef struct demand {
    array_demand array[ARRAYS];
    int axes;
    int lowest, values; /* inputs are whole numbers from a range */
    double scale;       /* of the terms in a result, for its rounding error; 0 if it has none */
    bool fresh;         /* X is written before each run */
} demand;

/* A group has several slots, each with its own operation. */
typedef struct side {
    const trial *trial;
    int slots;
    tutti_view at[MAX_SLOTS][ARRAYS];
    char *memory[ARRAYS];
} side;

typedef struct rivals {
    demand (*demand)(const trial *t);
    step *(*make[SIDES])(const side *s);
    /* Returns NULL or a complaint. If unset, the two outputs must agree, gaps and all. */
    const char *(*check)(const trial *t, tutti_view output);
    void (*amend)(const trial *t,
                  tutti_view x); /* if set, called on each input once it is filled */
} rivals;

outcome contest_on_arrays(const trial *t, const rivals *r, pace how);
int64_t bytes_for(const trial *t, demand d);

/* Tutti's side, which makes `call` for each slot, in the trial's way. */
typedef tutti_status slot_call(ours *o, const trial *t, const tutti_view at[ARRAYS]);
step *call_tutti(const side *s, slot_call *call, tutti_rng_kind generator);

/* The side's arrays, for a baseline. */
task task_for(const side *s);
element element_of(tutti_type type);

/* The low bytes hold a small whole number in a type. For a narrow float, it is not negative. */
uint64_t encoded(tutti_type type, int value);

/* Calls `visit` on runs of elements, copied to the host, that cover a short view and sample a long
 * one, until it complains. The `count` views have one length. */
typedef const char *window_visitor(void *data, int64_t first, int64_t count,
                                   const char *const *windows);
const char *visit_windows(const tutti_view *views, int count, window_visitor *visit, void *data);

/* Of a 32- or 64-bit type, or u8. */
double number_at(const char *elements, tutti_type type, int64_t index);

/* Outputs start out as this in every byte, which is no result. */
enum { POISON = 0x7b };

#ifdef BENCH_CUDA
#define BASELINE(name) (on_gpu() ? gpu_##name : cpu_##name)
#else
#define BASELINE(name) cpu_##name
#endif

#endif
