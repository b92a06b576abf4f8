/* FFTW's plans, in a cache, and its wisdom. */
#ifndef TT_BACKEND_CPU_PLANS_H
#define TT_BACKEND_CPU_PLANS_H

#include "backend/cpu/cpu.h"

/* The whole description of a transform of a tile of lines, from one array into another. */
typedef struct tt_plan_key {
    int64_t in, out, direction; /* as in tt_transform */
    int64_t length, lines;
    /* 0 if each line lies together. Else element j of all lines does, from element j * pitch. */
    int64_t pitch;
} tt_plan_key;

struct tt_fftw_plan {
    tt_cached_plan cached;
    tt_plan_key key;
    void *plan;
    char *tile[2]; /* its own input and output */
    int64_t bytes[2];
};

/* The elements of a line on one side. */
static inline int64_t tt_plan_elements(const tt_plan_key *key, int side)
{
    return key->in != key->out &&
                   tt_type_in((tutti_type)(side ? key->out : key->in), TT_COMPLEX_FAMILY)
               ? key->length / 2 + 1
               : key->length;
}

/* Finds or makes a plan, and counts one more user. The caller takes that off again. */
tutti_status tt_plan_hold(tt_cpu *cpu, const tt_plan_key *key, tt_fftw_plan **plan);

/* The arrays start at multiples of 16 bytes. A complex-to-real transform destroys `in`. */
void tt_plan_run(const tt_fftw_plan *plan, void *in, void *out);

void tt_plans_forget(tt_cpu *cpu);
const char *tt_fftw_version(void);

/* wisdom.c. The caller holds the planner's lock. A file that is not there yet holds no wisdom. */
tutti_status tt_wisdom_read(const char *path);
tutti_status tt_wisdom_write(const char *path);

#endif
