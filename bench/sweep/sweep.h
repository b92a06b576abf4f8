/* A trial is one row of the sweep: a feature, with a choice for each trait, and a shape. Each
 * family of features has a file, with its table. */
#ifndef TUTTI_BENCH_SWEEP_H
#define TUTTI_BENCH_SWEEP_H

#include "baseline/task.h"
#include "perf/perf.h"
#include "steps/contest.h"
#include "sweep/request.h"

typedef enum trait { TYPE, REDUCTION, LAYOUT, WAY, TRAITS } trait;

/* PLAIN is dense memory that is not Tutti's. OFFSET starts one element after an aligned address.
 * In RECORDS, the inputs and the output are fields of one array of structs. */
typedef enum layout { DENSE, PLAIN, OFFSET, STRIDED, RECORDS, IN_PLACE, LAYOUTS } layout;

typedef enum form {
    NO_SIZE,
    LINE,
    BINNED,  /* elements by bins, or by a table's entries */
    ROWS,    /* a batch by a length */
    COLUMNS, /* a length by a batch */
    PLANE,
    CUBE
} form;

/* Sets of choices. */
#define ONE(choice) (1U << (choice))
#define REALS (ONE(TUTTI_F32) | ONE(TUTTI_F64))
#define COMPLEXES (ONE(TUTTI_C64) | ONE(TUTTI_C128))
#define HALVES (ONE(TUTTI_F16) | ONE(TUTTI_BF16))
#define LONG_INTEGERS (ONE(TUTTI_I32) | ONE(TUTTI_I64))
#define CONTIGUOUS (ONE(DENSE) | ONE(PLAIN) | ONE(OFFSET))
#define ANY_STRIDE (CONTIGUOUS | ONE(STRIDED))
#define DIRECT_WAYS (ONE(ALONE) | ONE(GROUPED) | ONE(RECORDED))

typedef struct feature {
    const char *name;
    int kind; /* a task_kind, a collective, or what its family makes of it */
    form form;
    unsigned types, layouts;
    int usual; /* the usual size on the CPU is 2 to this power */
    unsigned reductions;
    const char *text;   /* a zip's, or the name of a case */
    double below[2][2]; /* of a distribution: two values, each with the chance to lie below it */
    bool uneven;        /* a collective's v-form */
} feature;

typedef struct family family;

typedef struct trial {
    const family *family;
    const feature *feature;
    int choice[TRAITS];
    int64_t n[3]; /* 1 beyond the form's axes */
    char name[96];
    outcome found;
} trial;

struct family {
    const char *name;
    const feature *features; /* ends with {0} */
    unsigned ways;
    int gpu_scale;  /* the usual size on the GPU is 2 to this power times the CPU's */
    double cost[2]; /* roughly the seconds that a trial of the usual size takes: CPU, GPU */
    bool (*has_baseline)(const trial *t); /* NULL for always */
    int64_t (*bytes)(const trial *t);     /* the most that a rank needs */
    outcome (*run)(const trial *t, pace how);
    void (*close)(void); /* may be NULL */
};

extern const family collective_family, copy_family, zip_family, rng_family, fft_family, dfft_family,
    step_family, user_family;

static inline tutti_type type_in(const trial *t)
{
    return (tutti_type)t->choice[TYPE];
}

static inline int axes_of(form f)
{
    return f == NO_SIZE ? 0 : f == LINE ? 1 : f == CUBE ? 3 : 2;
}

static inline int64_t size_of(const trial *t)
{
    return t->feature->form == BINNED ? t->n[0] : t->n[0] * t->n[1] * t->n[2];
}

static inline int slots_in(const trial *t)
{
    return t->choice[WAY] == GROUPED ? MAX_SLOTS : 1;
}

/* Whether NCCL can be called directly: it refuses ranks that share a GPU, unless told otherwise. */
bool nccl_takes_ranks(void);

/* choose.c: the trials that a request allows, in the order that its seed gives. */
void start_choosing(const sweep_request *request);

/* Returns false when no more are found that are new and fit the seconds left. */
bool choose(trial *t, double seconds, const trial *done, int64_t done_count);

/* Says how long the last one took, which all ranks must give alike. */
void charge(const trial *t, double seconds);

/* Sorts the trials. */
void print_trials(const sweep_request *request, trial *trials, int64_t count, double seconds);

#endif
