/* The CPU backend. It is always open: under CUDA too, ranks agree through its memory. */
#ifndef TT_BACKEND_CPU_CPU_H
#define TT_BACKEND_CPU_CPU_H

#include "backend/arena.h"
#include "backend/cpu/loops.h"
#include "core/plan_cache.h"

typedef struct tt_cpu {
    tt_backend base;
    tt_arena arena;
    tt_loops loops;
    tt_fault fault;
    tt_task *spare; /* the last lone task, whose memory the next one takes over */
    tt_plan_cache plans;
    int64_t l2_bytes;
    int fftw_effort;
    char *fftw_wisdom;
    bool (*on_device)(const void *address); /* NULL if the process has no GPU driver */
} tt_cpu;

tutti_status tt_cpu_open(const tt_settings *settings, tt_cpu **cpu);

/* Does some microseconds of a chain or of lines, and returns whether there is more to do. The
 * results have the bits of a whole run. */
bool tt_cpu_run_slice(tt_task *task, bool first);

/* The lines that a task runs, or NULL if it is of another kind. */
struct tt_cpu_lines *tt_cpu_lines_of(const tt_task *task);

void tt_cpu_combine(const tt_cpu *cpu, const tt_combine *combine);

void tt_cpu_copy_view(const tt_view_copy *copy);

/* `count` elements of `size` bytes. The two sides are apart, or the same. */
void tt_cpu_copy_run(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                     int64_t size, int64_t count);

/* The rows of `to` are dense and `to_step` apart, and so are the columns of `from`. */
typedef struct tt_transposition {
    char *to;
    const char *from;
    int64_t rows, columns, to_step, from_step, size;
} tt_transposition;

void tt_cpu_transpose(const tt_transposition *transposition);

/* Rows of elements in strided memory, and in a tile in which each row is dense. */
typedef struct tt_grid_copy {
    char *memory, *tile;
    int64_t rows, columns;
    int64_t row_step, column_step, tile_step, size;
} tt_grid_copy;

typedef enum tt_grid_way {
    TT_TO_TILE,
    TT_TO_MEMORY,
    TT_PAST_CACHES /* to memory that is not read first, as it will have left the caches by its use
                    */
} tt_grid_way;

void tt_cpu_copy_grid(const tt_grid_copy *copy, tt_grid_way way);

/* Orders the stores that went past the caches before all later ones. */
void tt_cpu_end_streaming(void);

void tt_cpu_scan(tt_cpu *cpu, const tt_op *op);

static inline void tt_cpu_fault(tt_fault *fault, int kind, const char *site, int64_t index,
                                int64_t length)
{
    if (!fault->site)
        *fault =
            (tt_fault){.site = (uintptr_t)site, .kind = kind, .index = index, .length = length};
}

/* A live count, or 0 if it is out of range. */
static inline int64_t tt_cpu_live_count(tt_fault *fault, const char *site, const int64_t *live,
                                        int64_t capacity)
{
    if ((uint64_t)*live <= (uint64_t)capacity)
        return *live;
    tt_cpu_fault(fault, TT_FAULT_LIVE, site, *live, capacity);
    return 0;
}

#endif
