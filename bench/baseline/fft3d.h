/* The fft3d cases: a grid goes to its transposed spectrum and back. Neither side keeps the
 * spectrum. */
#ifndef TUTTI_BENCH_FFT3D_H
#define TUTTI_BENCH_FFT3D_H

#include "baseline/baseline.h"

#include <math.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

baseline_maker cpu_fft3d, cpu_fft3d_real, gpu_fft3d, gpu_fft3d_real;

/* The grid holds bench_pattern of this period. The result is its product with that pattern. */
enum { FFT3D_PERIOD = 17 };

typedef struct fft3d_grid {
    int64_t n[3], points;
    /* The libraries do not normalise, and a pass for that would be unfair to them. So a baseline's
     * numbers grow, and it starts afresh after this many runs. */
    int most_runs;
} fft3d_grid;

/* Unless the share has a grid, a complex one is a cube of about its size. Beside 256^3, a real one
 * is 240 x 250 x 270. */
static inline fft3d_grid fft3d_grid_of(share mine, bool real)
{
    const double edges[3] = {240, 250, 270};
    fft3d_grid grid = {{0, 0, 0}, 1, 0};
    for (int a = 0; a < 3; a++) {
        const double edge = cbrt((double)mine.size) * (real ? edges[a] / 256 : 1);
        grid.n[a] = mine.grid[a] ? mine.grid[a] : llround(fmax(edge, 2));
        grid.points *= grid.n[a];
    }
    grid.most_runs = (int)(900 / log2((double)grid.points + 1));
    return grid;
}

#ifdef __cplusplus
}
#endif

#endif
