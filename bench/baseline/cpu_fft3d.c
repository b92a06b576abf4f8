/* FFTW-MPI at its quickest: transposed output, out of place, and free to destroy its input. */
#include "baseline/cpu.h"
#include "baseline/fft3d.h"

#include <fftw3-mpi.h>

typedef struct {
    step step;
    fft3d_grid grid;
    bool real;
    ptrdiff_t planes, first_plane;
    int64_t pitch; /* doubles in a row, with a real one's padding */
    double *space;
    fftw_complex *spectrum;
    fftw_plan forward, inverse;
    int runs;
} transforms;

static void fill(transforms *t)
{
    const int64_t *n = t->grid.n;
    memset(t->space, 0, (size_t)(t->planes * n[1] * t->pitch) * sizeof *t->space);
    for (int64_t row = 0; row < t->planes * n[1]; row++)
        for (int64_t x = 0; x < n[2]; x++)
            t->space[row * t->pitch + (t->real ? x : 2 * x)] =
                bench_pattern((t->first_plane * n[1] + row) * n[2] + x, FFT3D_PERIOD);
    t->runs = 0;
}

static void run_transforms(step *self)
{
    transforms *t = (transforms *)self;
    if (t->runs == t->grid.most_runs)
        fill(t);
    fftw_execute(t->forward);
    fftw_execute(t->inverse);
    t->runs++;
}

static double product_with_pattern(step *self)
{
    const transforms *t = (transforms *)self;
    const int64_t *n = t->grid.n;
    double sum = 0;
    for (int64_t row = 0; row < t->planes * n[1]; row++)
        for (int64_t x = 0; x < n[2]; x++)
            sum += t->space[row * t->pitch + (t->real ? x : 2 * x)] *
                   bench_pattern((t->first_plane * n[1] + row) * n[2] + x, FFT3D_PERIOD);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum / pow((double)t->grid.points, t->runs);
}

static void close_transforms(step *self)
{
    transforms *t = (transforms *)self;
    fftw_destroy_plan(t->forward);
    fftw_destroy_plan(t->inverse);
    free(t->space);
    free(t->spectrum);
    free(t);
}

static step *plan_transforms(share mine, bool real)
{
    const unsigned out = FFTW_MEASURE | FFTW_DESTROY_INPUT | FFTW_MPI_TRANSPOSED_OUT,
                   in = FFTW_MEASURE | FFTW_DESTROY_INPUT | FFTW_MPI_TRANSPOSED_IN;
    transforms *t = allocate(1, sizeof *t);
    *t =
        (transforms){.step = {run_transforms, done_already, product_with_pattern, close_transforms},
                     .grid = fft3d_grid_of(mine, real),
                     .real = real};
    const int64_t *n = t->grid.n, row = real ? n[2] / 2 + 1 : n[2];
    ptrdiff_t rows = 0, first_row = 0;
    fftw_mpi_init();
    const ptrdiff_t room = fftw_mpi_local_size_3d_transposed(
        n[0], n[1], row, MPI_COMM_WORLD, &t->planes, &t->first_plane, &rows, &first_row);
    void *space = t->space = allocate(room, sizeof(fftw_complex));
    t->spectrum = allocate(room, sizeof(fftw_complex));
    t->pitch = 2 * row;
    if (real) {
        t->forward =
            fftw_mpi_plan_dft_r2c_3d(n[0], n[1], n[2], space, t->spectrum, MPI_COMM_WORLD, out);
        t->inverse =
            fftw_mpi_plan_dft_c2r_3d(n[0], n[1], n[2], t->spectrum, space, MPI_COMM_WORLD, in);
    } else {
        t->forward = fftw_mpi_plan_dft_3d(n[0], n[1], n[2], space, t->spectrum, MPI_COMM_WORLD,
                                          FFTW_FORWARD, out);
        t->inverse = fftw_mpi_plan_dft_3d(n[0], n[1], n[2], t->spectrum, space, MPI_COMM_WORLD,
                                          FFTW_BACKWARD, in);
    }
    if (!t->forward || !t->inverse)
        baseline_fail("FFTW-MPI", "it has no plan for this grid");
    fill(t);
    return &t->step;
}

step *cpu_fft3d(share mine)
{
    return plan_transforms(mine, false);
}

step *cpu_fft3d_real(share mine)
{
    return plan_transforms(mine, true);
}
