/* The plans of FFTs, in a cache, and FFTW's wisdom. */
#ifndef TT_BACKEND_CPU_PLANS_H
#define TT_BACKEND_CPU_PLANS_H

#include "backend/cpu/cpu.h"
#include "backend/cpu/lanes.h"

enum { TT_SHORT_LINE = 16 };

typedef enum tt_plan_kind {
    TT_FFTW_ON_TILES,  /* from one of its own tiles into the other, or on memory that is laid out so
                        */
    TT_FFTW_ON_MEMORY, /* it has no tiles */
    TT_IN_LANES
} tt_plan_kind;

/* The whole description of a transform of some lines. */
typedef struct tt_plan_key {
    int64_t kind;
    int64_t in, out, direction; /* as in tt_transform */
    int64_t length, lines;
    struct {
        int64_t stride, distance; /* in elements: along a line, and from one to the next */
        int64_t misalignment;     /* bytes past a multiple of 16 */
    } side[2];
    int64_t in_place;
} tt_plan_key;

typedef struct tt_cpu_plan {
    tt_cached_plan cached;
    tt_plan_key key;
    void *plan;
    tt_lanes_plan *lanes; /* in place of that */
    char *tile[2];        /* its own input and output */
    int64_t bytes[2];
    TT_VECTOR(char) plane; /* for tt_cpu_lines_run_pair, if it is the first transform there */
} tt_cpu_plan;

/* The elements of a line on one side. */
static inline int64_t tt_plan_elements(const tt_plan_key *key, int side)
{
    return key->in != key->out &&
                   tt_type_in((tutti_type)(side ? key->out : key->in), TT_COMPLEX_FAMILY)
               ? key->length / 2 + 1
               : key->length;
}

/* The bytes from the first element of a side to the end of its last. */
static inline int64_t tt_plan_span(const tt_plan_key *key, int side)
{
    return ((tt_plan_elements(key, side) - 1) * key->side[side].stride +
            (key->lines - 1) * key->side[side].distance + 1) *
           tt_size_of((tutti_type)(side ? key->out : key->in));
}

/* Finds or makes a plan, and counts one more user. The caller takes that off again. */
tutti_status tt_plan_hold(tt_cpu *cpu, const tt_plan_key *key, tt_cpu_plan **plan);

/* For FFTW's, on arrays that are as the key says. One for tiles destroys a real result's `in`. */
void tt_plan_run(const tt_cpu_plan *plan, void *in, void *out);

void tt_plans_forget(tt_cpu *cpu);
const char *tt_fftw_version(void);

/* wisdom.c. The caller holds the planner's lock. A file that is not there yet holds no wisdom. */
tutti_status tt_wisdom_read(const char *path);
tutti_status tt_wisdom_write(const char *path);

#endif
