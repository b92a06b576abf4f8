/* FFTW-MPI at its quickest: out of place, free to destroy its input, and unless the spectrum must
 * be natural, with transposed output. */
#include "baseline/cpu.h"
#include "baseline/fft3d.h"

#include <fftw3-mpi.h>

typedef struct {
    step step;
    fft3d_grid grid;
    bool real, single;
    ptrdiff_t planes, first_plane;
    void *space, *spectrum, *forward, *inverse;
} transforms;

/* Calls FFTW's function of the grid's precision. */
#define FFTW(t, function, ...)                                                                     \
    ((t)->single ? fftwf_##function(__VA_ARGS__) : fftw_##function(__VA_ARGS__))
#define PLAN(t, kind, ...)                                                                         \
    ((t)->single ? (void *)fftwf_mpi_plan_##kind(__VA_ARGS__)                                      \
                 : (void *)fftw_mpi_plan_##kind(__VA_ARGS__))

/* Returns the product of the rank's planes with the pattern, after storing that if it `fills`. */
static double visit_grid(const transforms *t, bool fills)
{
    const int last = t->grid.axes - 1;
    const int64_t length = t->grid.n[last], pitch = 2 * t->grid.modes[last],
                  rows = t->grid.points / t->grid.n[0] / length;
    float *narrow = t->space;
    double *wide = t->space, sum = 0;
    if (fills)
        memset(t->space, 0, (size_t)(t->planes * rows * pitch) * (t->single ? 4 : 8));
    for (int64_t row = 0; row < t->planes * rows; row++)
        for (int64_t x = 0; x < length; x++) {
            const int64_t at = row * pitch + (t->real ? x : 2 * x);
            const int value =
                bench_pattern((t->first_plane * rows + row) * length + x, FFT3D_PERIOD);
            if (fills && t->single)
                narrow[at] = (float)value;
            else if (fills)
                wide[at] = value;
            sum += (t->single ? narrow[at] : wide[at]) * value;
        }
    return sum;
}

static void run_transforms(step *self)
{
    const transforms *t = (transforms *)self;
    FFTW(t, execute, t->forward);
    FFTW(t, execute, t->inverse);
}

static double product_with_pattern(step *self)
{
    const transforms *t = (transforms *)self;
    (void)visit_grid(t, true);
    run_transforms(self);
    double sum = visit_grid(t, false);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum / (double)t->grid.points;
}

static void close_transforms(step *self)
{
    transforms *t = (transforms *)self;
    FFTW(t, destroy_plan, t->forward);
    FFTW(t, destroy_plan, t->inverse);
    free(t->space);
    free(t->spectrum);
    free(t);
}

static step *plan_transforms(share mine, bool real)
{
    const unsigned flags = FFTW_MEASURE | FFTW_DESTROY_INPUT,
                   out = flags | (mine.natural ? 0 : FFTW_MPI_TRANSPOSED_OUT),
                   in = flags | (mine.natural ? 0 : FFTW_MPI_TRANSPOSED_IN);
    const fft3d_grid grid = fft3d_grid_of(mine, real);
    const ptrdiff_t n[] = {grid.n[0], grid.n[1], grid.n[2]},
                    modes[] = {grid.modes[0], grid.modes[1], grid.modes[2]};
    MPI_Comm world = MPI_COMM_WORLD;
    transforms *t = allocate(1, sizeof *t);
    *t = (transforms){{run_transforms, done_already, product_with_pattern, close_transforms},
                      grid,
                      real,
                      .single = mine.single};
    ptrdiff_t rows = 0, first_row = 0;
    fftw_mpi_init();
    fftwf_mpi_init();
    const ptrdiff_t room =
        FFTW(t, mpi_local_size_many_transposed, grid.axes, modes, 1, FFTW_MPI_DEFAULT_BLOCK,
             FFTW_MPI_DEFAULT_BLOCK, world, &t->planes, &t->first_plane, &rows, &first_row);
    t->space = allocate(room, t->single ? sizeof(fftwf_complex) : sizeof(fftw_complex));
    t->spectrum = allocate(room, t->single ? sizeof(fftwf_complex) : sizeof(fftw_complex));
    if (real) {
        t->forward = PLAN(t, dft_r2c, grid.axes, n, t->space, t->spectrum, world, out);
        t->inverse = PLAN(t, dft_c2r, grid.axes, n, t->spectrum, t->space, world, in);
    } else {
        t->forward = PLAN(t, dft, grid.axes, n, t->space, t->spectrum, world, FFTW_FORWARD, out);
        t->inverse = PLAN(t, dft, grid.axes, n, t->spectrum, t->space, world, FFTW_BACKWARD, in);
    }
    if (!t->forward || !t->inverse)
        baseline_fail("FFTW-MPI", "it has no plan for this grid");
    (void)visit_grid(t, true);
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
