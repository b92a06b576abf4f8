/* The fft3d cases: a grid goes to its spectrum and back. Neither side keeps the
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

/* The libraries do not normalise, and a pass for that would be unfair to them. So a baseline's
 * numbers overflow, which slows nothing, and its result is that of one more run on a fresh grid. */
typedef struct fft3d_grid {
    int axes;
    int64_t n[3], modes[3]; /* in space and in the spectrum; 1 beyond the axes */
    int64_t points;
} fft3d_grid;

/* Unless the share has a grid, a complex one is a cube of about its size. Beside 256^3, a real one
 * is 240 x 250 x 270. */
static inline fft3d_grid fft3d_grid_of(share mine, bool real)
{
    const double edges[3] = {240, 250, 270};
    fft3d_grid grid = {mine.grid[0] && !mine.grid[2] ? 2 : 3, {1, 1, 1}, {1, 1, 1}, 1};
    for (int a = 0; a < grid.axes; a++) {
        const double edge = cbrt((double)mine.size) * (real ? edges[a] / 256 : 1);
        grid.n[a] = mine.grid[a] ? mine.grid[a] : llround(fmax(edge, 2));
        grid.modes[a] = real && a == grid.axes - 1 ? grid.n[a] / 2 + 1 : grid.n[a];
        grid.points *= grid.n[a];
    }
    return grid;
}

#ifdef __cplusplus
}
#endif

#endif
