/* Solves Poisson's equation on a cube by conjugate gradients, with a 7-point stencil. An iteration
 * is one recording: a halo exchange, three passes and two allreduces. Its sums are exact, so the
 * residuals have the same bits at any rank count and on both backends. */
#include "cli.h"

#include <math.h>

#define V TUTTI_VIEW

typedef struct {
    tutti_comm *comm;
    tutti_recorder *rec;
    int64_t n;
    tutti_range planes;     /* of axis 0 */
    tutti_view x, r, grid;  /* the solution, the residual, and the direction with its ghost cells */
    tutti_view rr, history; /* r . r, and the latest two of those where the host can read them */
} solver;

static tutti_view zeros(const solver *s, int64_t planes, int64_t side)
{
    tutti_view view;
    CHECK(tutti_alloc(s->comm, TUTTI_F64, planes * side * side, &view));
    CHECK(tutti_fill(s->rec, &(double){0}, view));
    return tutti_view_reshape(view, 3, (int64_t[]){planes, side, side});
}

/* The grid's interior, moved by `shift` cells along one axis. */
static tutti_view interior(const solver *s, int axis, int shift)
{
    tutti_view view = s->grid;
    for (int a = 0; a < 3; a++)
        view = tutti_view_slice(view, a, 1 + (a == axis ? shift : 0), view.axis[a].extent - 2);
    return view;
}

/* The ghost cells on the cube's surface stay zero, which is the boundary condition. */
static void exchange_halos(const solver *s)
{
    const int rank = tutti_comm_rank(s->comm);
    const int64_t own = s->planes.count;
    const int below = own && s->planes.begin > 0 ? rank - 1 : TUTTI_NOBODY,
              above = own && s->planes.begin + own < s->n ? rank + 1 : TUTTI_NOBODY;
    tutti_send(s->rec, s->comm, tutti_view_slice(s->grid, 0, 1, 1), below);
    tutti_send(s->rec, s->comm, tutti_view_slice(s->grid, 0, own, 1), above);
    tutti_recv(s->rec, s->comm, tutti_view_slice(s->grid, 0, 0, 1), below);
    tutti_recv(s->rec, s->comm, tutti_view_slice(s->grid, 0, own + 1, 1), above);
}

/* The right-hand side is 1 plus noise, so that it is no eigenvector. */
static void start(const solver *s)
{
    const tutti_view r = s->r, p = interior(s, 0, 0);
    tutti_rng *rng = NULL;
    CHECK(tutti_rng_create(s->comm, TUTTI_RNG_PHILOX, 1, &rng));
    TUTTI_GROUP(group, s->rec, NULL);
    const tutti_view part = tutti_temp(s->rec, TUTTI_ACCUMULATOR, 1);
    tutti_rng_uniform(s->rec, rng, tutti_by_box(), 0, 2, tutti_view_place(r, 0, s->planes));
    tutti_zip(s->rec, "p = r; part = exact_sum(r * r)", V(p), V(r), V(part));
    tutti_allreduce(s->rec, s->comm, part, s->rr, TUTTI_EXACT_SUM);
    CHECK(tutti_guard_commit(&group));
    tutti_rng_destroy(rng);
}

static tutti_program *record_iteration(const solver *s)
{
    tutti_recorder *rec = s->rec;
    tutti_program *iteration = NULL;
    CHECK(tutti_record_begin(rec));
    const tutti_view x = s->x, r = s->r, p = interior(s, 0, 0), rr = s->rr;
    const tutti_view q = tutti_view_reshape(tutti_temp(rec, TUTTI_F64, tutti_view_count(p)), 3,
                                            (int64_t[]){s->planes.count, s->n, s->n});
    const tutti_view part = tutti_temp(rec, TUTTI_ACCUMULATOR, 1),
                     pq = tutti_temp(rec, TUTTI_F64, 1), next = tutti_temp(rec, TUTTI_F64, 1);
    exchange_halos(s);
    tutti_zip(
        rec, "q = 6 * p - (down + up) - (south + north) - (west + east); part = exact_sum(p * q)",
        V(q), V(p), V(part), tutti_arg_view("down", interior(s, 0, -1)),
        tutti_arg_view("up", interior(s, 0, 1)), tutti_arg_view("south", interior(s, 1, -1)),
        tutti_arg_view("north", interior(s, 1, 1)), tutti_arg_view("west", interior(s, 2, -1)),
        tutti_arg_view("east", interior(s, 2, 1)));
    tutti_allreduce(rec, s->comm, part, pq, TUTTI_EXACT_SUM);
    /* The host looks one iteration late, so one may start from an exact solution. */
    tutti_zip(
        rec,
        "alpha = rr > 0 ? rr / pq : 0; x += alpha * p; r -= alpha * q; part = exact_sum(r * r)",
        V(x), V(r), V(p), V(q), V(rr), V(pq), V(part));
    tutti_allreduce(rec, s->comm, part, next, TUTTI_EXACT_SUM);
    tutti_zip(rec, "p = r + (rr > 0 ? next / rr : 0) * p", V(p), V(r), V(next), V(rr));
    tutti_copy(rec, next, rr);
    CHECK(tutti_record_end(rec, &iteration));
    return iteration;
}

static tutti_ticket post_residual(const solver *s, int64_t iteration)
{
    tutti_ticket ticket;
    CHECK(tutti_copy(s->rec, s->rr, tutti_view_slice(s->history, 0, iteration % 2, 1)));
    CHECK(tutti_ticket_take(s->rec, &ticket));
    return ticket;
}

/* The host reads each residual while the next iteration runs. Returns whether it has converged. */
static bool iterate(const solver *s, tutti_program *iteration, int64_t most)
{
    const double tolerance = 1e-10;
    double first = 0;
    tutti_ticket ticket = post_residual(s, 0);
    for (int64_t k = 0; k <= most; k++) {
        CHECK(tutti_replay(iteration));
        const tutti_ticket next = post_residual(s, k + 1);
        CHECK(tutti_ticket_wait(s->rec, ticket));
        const double residual = sqrt(((const double *)s->history.data)[k % 2]);
        first = k ? first : residual;
        if (tutti_comm_rank(s->comm) == 0)
            printf("iteration %lld residual %.17g\n", (long long)k, residual);
        if (residual <= tolerance * first)
            return true;
        ticket = next;
    }
    return false;
}

int main(int argc, char **argv)
{
    solver s = {.n = 48};
    int64_t most = 1000;
    bool print = false;
    cli_start(&argc, &argv, "[--grid N] [--iterations MOST] [--print]",
              (cli_option[]){cli_count("--grid", &s.n, 1),
                             cli_count("--iterations", &most, 0),
                             cli_flag("--print", &print),
                             {0}});
    if (s.n > 1 << 16)
        cli_usage_error("--grid can be at most %d", 1 << 16);
    CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &s.comm));
    s.rec = tutti_comm_recorder(s.comm);
    s.planes = tutti_split(s.comm, s.n);
    s.x = zeros(&s, s.planes.count, s.n);
    s.r = zeros(&s, s.planes.count, s.n);
    s.grid = zeros(&s, s.planes.count + 2, s.n + 2);
    CHECK(tutti_alloc(s.comm, TUTTI_F64, 1, &s.rr));
    CHECK(tutti_alloc_host(s.comm, TUTTI_F64, 2, &s.history));

    start(&s);
    tutti_program *iteration = record_iteration(&s);
    const bool reports = tutti_comm_rank(s.comm) == 0;
    if (print && reports)
        CHECK(tutti_program_print(iteration, TUTTI_FORMAT_TEXT, stdout));
    const bool converged = iterate(&s, iteration, most);
    if (reports)
        puts(converged ? "converged" : "stopped before it converged");

    CHECK(tutti_program_destroy(iteration));
    CHECK(tutti_comm_destroy(s.comm));
    return cli_finish(0);
}
