/* Prices a European call by Monte Carlo. Random numbers, payoffs and their sums become one kernel,
 * so no path is ever stored, and the price does not depend on the number of ranks. */
#include "cli.h"

#include <math.h>

static const double spot = 100, strike = 100, rate = 0.05, volatility = 0.2; /* over one year */

static double black_scholes(void)
{
    const double d1 = (log(spot / strike) + rate) / volatility + volatility / 2,
                 d2 = d1 - volatility;
    return (spot * erfc(-d1 * M_SQRT1_2) - strike * exp(-rate) * erfc(-d2 * M_SQRT1_2)) / 2;
}

int main(int argc, char **argv)
{
    int64_t paths = 100000000;
    uint64_t seed = 1;
    cli_start(&argc, &argv, "[--paths N] [--seed S]",
              (cli_option[]){cli_count("--paths", &paths, 2), cli_seed("--seed", &seed), {0}});

    tutti_comm *comm = NULL; /* on this rank's GPU, or else on its CPU */
    tutti_rng *rng = NULL;
    tutti_view sums;
    CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
    CHECK(tutti_rng_create(comm, TUTTI_RNG_PHILOX, seed, &rng));
    CHECK(tutti_alloc(comm, TUTTI_F64, 2, &sums));
    tutti_recorder *rec = tutti_comm_recorder(comm);
    const tutti_range mine = tutti_split(comm, paths);
    const tutti_view total = tutti_view_slice(sums, 0, 0, 1),
                     squares = tutti_view_slice(sums, 0, 1, 1);
    const float s = (float)spot, k = (float)strike;

    tutti_program *step = NULL;
    CHECK(tutti_record_begin(rec));
    const tutti_view growth = tutti_temp(rec, TUTTI_F32, mine.count);
    tutti_rng_normal(rec, rng, tutti_by_range(mine), rate - volatility * volatility / 2, volatility,
                     growth);
    tutti_zip(
        rec,
        "payoff = max(s * exp(growth) - k, 0); total = sum(payoff); squares = sum(payoff * payoff)",
        TUTTI_VIEW(growth), TUTTI_VIEW(total), TUTTI_VIEW(squares), TUTTI_PARAM(s), TUTTI_PARAM(k));
    tutti_allreduce(rec, comm, sums, sums, TUTTI_SUM);
    CHECK(tutti_record_end(rec, &step)); /* reports the recording's first error */

    double sum[2];
    CHECK(tutti_replay(step));
    CHECK(tutti_download(rec, sums, sum));
    CHECK(tutti_wait(rec));
    const double n = (double)paths, mean = sum[0] / n, variance = fmax(sum[1] / n - mean * mean, 0);
    if (tutti_comm_rank(comm) == 0)
        printf("price %.6f stderr %.6f (Black-Scholes %.6f)\n", exp(-rate) * mean,
               exp(-rate) * sqrt(variance / (n - 1)), black_scholes());

    CHECK(tutti_program_destroy(step));
    tutti_rng_destroy(rng);
    CHECK(tutti_comm_destroy(comm));
    return cli_finish(0);
}
