#include "steps/rows.h"

#include "baseline/cpu.h"
#include "measure.h"

#include <complex.h>

static void set_real(share mine, void *reals, int64_t i, double value)
{
    if (mine.f64)
        ((double *)reals)[i] = value;
    else
        ((float *)reals)[i] = (float)value;
}

static double complex point_of(share mine, const void *points, int64_t i)
{
    return mine.f64 ? ((const double complex *)points)[i] : ((const float complex *)points)[i];
}

static double complex input_at(share mine, int64_t i)
{
    const int64_t at = 2 * (mine.first + i);
    return (bench_pattern(at, 251) - 125) / 64.0 + (bench_pattern(at + 1, 241) - 120) / 64.0 * I;
}

static double dot(double complex a, double complex b)
{
    return creal(a) * creal(b) + cimag(a) * cimag(b);
}

static double angle_of(share mine, int64_t k)
{
    return 2 * M_PI * (double)k / (double)mine.length;
}

/* In space this is the mean of a point's neighbours, averaged with the point. */
static double gain_of(share mine, int64_t k)
{
    return (1 + cos(angle_of(mine, k))) / 2;
}

void *rows_input(share mine)
{
    void *input = allocate(2 * mine.count, real_size(mine));
    for (int64_t i = 0; i < mine.count; i++) {
        set_real(mine, input, 2 * i, creal(input_at(mine, i)));
        set_real(mine, input, 2 * i + 1, cimag(input_at(mine, i)));
    }
    return input;
}

void *rows_filter(share mine)
{
    void *filter = allocate(mine.length, real_size(mine));
    for (int64_t k = 0; k < mine.length; k++)
        set_real(mine, filter, k, gain_of(mine, k) / (double)mine.length);
    return filter;
}

/* Unlike fmax, it keeps a NaN. */
static double worse(double a, double b)
{
    return isnan(a) || a > b ? a : b;
}

/* What rounding may do to a number near 1. */
static double rounding(share mine)
{
    return mine.f64 ? 1e-11 : 2e-5;
}

/* The sum, over all ranks, of each point times the one `lag` further round its row. */
static double correlation(share mine, const void *output, int64_t lag)
{
    double sum = 0;
    for (int64_t row = 0; row < mine.count; row += mine.length) {
        double of_row = 0;
        for (int64_t j = 0; j < mine.length; j++)
            of_row += dot(point_of(mine, output, row + j),
                          point_of(mine, output, row + (j + lag < mine.length ? j + lag : 0)));
        sum += of_row;
    }
    return over_ranks(sum, MPI_SUM);
}

static double energy_error(share mine, double energy, double stored)
{
    return fabs(energy - stored) / (rounding(mine) * (stored + 1));
}

double check_spectral(share mine, const void *output, double energy)
{
    const double rows = (double)mine.size / (double)mine.length;
    double worst = 0;
    for (int64_t lag = 0; lag < 2; lag++) {
        /* Each mode of the noise adds a term whose deviation is its mean. */
        double mean = 0, variance = 0;
        for (int64_t k = 0; k < mine.length; k++) {
            const double term = 2 * pow(gain_of(mine, k), 2) * cos(angle_of(mine, k * lag));
            mean += rows * term;
            variance += rows * term * term;
        }
        const double found = correlation(mine, output, lag);
        worst = worse(worst, fabs(found - mean) / (6 * sqrt(variance) + 20));
        if (lag == 0)
            worst = worse(worst, energy_error(mine, energy, found));
    }
    return worst;
}

double check_filter(share mine, const void *output, double energy)
{
    const int64_t last = mine.length - 1;
    double worst = 0;
    for (int64_t row = 0; row < mine.count; row += mine.length)
        for (int64_t j = 0; j <= last; j++) {
            const double complex beside = input_at(mine, row + (j ? j - 1 : last)) +
                                          input_at(mine, row + (j < last ? j + 1 : 0)),
                                 error = point_of(mine, output, row + j) -
                                         (input_at(mine, row + j) / 2 + beside / 4);
            worst = worse(worst, dot(error, error));
        }
    return worse(sqrt(worst) / rounding(mine),
                 energy_error(mine, energy, correlation(mine, output, 0)));
}

/* Each row must keep its energy, and have the right value at a wavenumber that goes with the row.
 */
double check_fft(share mine, const void *output, double energy)
{
    const int64_t n = mine.length;
    double complex *roots = allocate(n, sizeof *roots);
    double worst = 0;
    (void)energy;
    for (int64_t j = 0; j < n; j++)
        roots[j] = cexp(-angle_of(mine, j) * I);
    for (int64_t row = 0; row < mine.count; row += n) {
        const int64_t k = (row / n + 1) % n;
        double complex direct = 0;
        double before = 0, after = 0;
        for (int64_t j = 0, turn = 0; j < n; j++, turn += turn + k < n ? k : k - n) {
            const double complex x = input_at(mine, row + j), y = point_of(mine, output, row + j);
            direct += x * roots[turn];
            before += dot(x, x);
            after += dot(y, y);
        }
        const double error = cabs(point_of(mine, output, row + k) - direct);
        worst = worse(worst, error / (rounding(mine) * (sqrt(before + 1) + cabs(direct))));
        worst = worse(worst, energy_error(mine, after / (double)n, before));
    }
    free(roots);
    return worst;
}
