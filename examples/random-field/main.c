/* Makes a 3-D Gaussian random field from a table of k and P(k), as cosmologists do for initial
 * conditions. field.c has the part that uses Tutti. Rank 0 reads the table and owns the drafts. */
#include "cli.h"
#include "npy.h"
#include "plot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_GRID = 8192 };

typedef struct {
    const char *source, *out, *plot;
    recipe recipe;
    int rank;
    table spectrum;
    draft out_draft, plot_draft;
    problem why;
} job;

static const char *read_length(const cli_option *option, const char *text)
{
    char *end = NULL;
    const double length = *(double *)option->value = strtod(text, &end);
    return !*end && length >= 1e-60 && length <= 1e60 ? NULL : "a number from 1e-60 to 1e60";
}

static void read_options(int *argc, char ***argv, job *j)
{
    j->recipe.seed = 1;
    cli_start(argc, argv,
              "--spectrum FILE --grid N --box L [--seed S] --out FILE.npy [--plot FILE.svg]",
              (cli_option[]){cli_text("--spectrum", &j->source),
                             cli_count("--grid", &j->recipe.grid, 2),
                             {.name = "--box", .read = read_length, .value = &j->recipe.box},
                             cli_seed("--seed", &j->recipe.seed),
                             cli_text("--out", &j->out),
                             cli_text("--plot", &j->plot),
                             {0}});
    MPI_Comm_rank(MPI_COMM_WORLD, &j->rank);
    const char *missing = !j->source           ? "--spectrum"
                          : !j->recipe.grid    ? "--grid"
                          : j->recipe.box == 0 ? "--box"
                          : !j->out            ? "--out"
                                               : NULL;
    if (missing)
        cli_usage_error("%s is missing", missing);
    if (j->recipe.grid > MAX_GRID)
        cli_usage_error("--grid can be at most %d", MAX_GRID);
}

static bool share_table(job *j)
{
    table *t = &j->spectrum;
    const double least = fundamental_k(j->recipe);
    if (j->rank == 0)
        table_read(j->source, least, least * sqrt((double)most_squared(j->recipe)), t, &j->why);
    if (problem_anywhere(&j->why))
        return false;
    MPI_Datatype row;
    MPI_Type_contiguous(sizeof *t->rows, MPI_BYTE, &row);
    MPI_Type_commit(&row);
    MPI_Bcast(&t->count, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
    if (j->rank != 0)
        t->rows = cli_calloc(t->count, sizeof *t->rows);
    MPI_Bcast(t->rows, (int)t->count, row, 0, MPI_COMM_WORLD);
    MPI_Type_free(&row);
    return true;
}

static bool begin_drafts(job *j)
{
    char source[PATH_MAX];
    if (!draft_begin(&j->out_draft, j->out, &j->why) ||
        (j->plot && !draft_begin(&j->plot_draft, j->plot, &j->why)))
        return false;
    if (strcmp(j->out_draft.target, j->plot_draft.target) == 0)
        return FAIL(&j->why, "--out and --plot are one file, %s", j->out);
    if (realpath(j->source, source) &&
        (strcmp(source, j->out_draft.target) == 0 || strcmp(source, j->plot_draft.target) == 0))
        return FAIL(&j->why, "an output would overwrite the table, %s", j->source);
    return true;
}

static void discard_drafts(job *j)
{
    draft_discard(&j->plot_draft);
    draft_discard(&j->out_draft);
}

/* Finds a bad path before the work, and leaves no file behind in case that is cut short. */
static bool try_outputs(job *j)
{
    if (j->rank == 0)
        begin_drafts(j);
    discard_drafts(j);
    return !problem_anywhere(&j->why);
}

static bool check_finite(job *j, const field *f)
{
    for (const shell *s = f->shells; s < f->shells + f->shell_count; s++)
        if (!isfinite(s->measured + s->error))
            return FAIL(&j->why, "%s: P(k) near k = %g overflows; use larger units", j->source,
                        s->k);
    return true;
}

static bool print_shells(job *j, const field *f)
{
    printf("# %12s %14s %14s %14s %12s\n", "k", "measured", "input", "error", "modes");
    for (const shell *s = f->shells; s < f->shells + f->shell_count; s++)
        printf("%14.7e %14.7e %14.7e %14.7e %12lld\n", s->k, s->measured, s->input, s->error,
               (long long)s->modes);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           FAIL(&j->why, "cannot print the spectrum: %s", strerror(errno));
}

/* Nothing is replaced until all is written, and the field goes last. */
static void write_outputs(job *j, const field *f)
{
    if (j->rank == 0 && check_finite(j, f) && begin_drafts(j) && j->plot)
        plot_write(&j->plot_draft, j->source, j->recipe, &j->spectrum, f, &j->why);
    if (!problem_anywhere(&j->why) && npy_write(&j->out_draft, f->box, f->values, &j->why) &&
        j->rank == 0 && print_shells(j, f) && draft_publish(&j->plot_draft, &j->why))
        draft_publish(&j->out_draft, &j->why);
    discard_drafts(j);
}

int main(int argc, char **argv)
{
    job j = {0};
    read_options(&argc, &argv, &j);
    if (share_table(&j) && try_outputs(&j)) {
        tutti_comm *comm = NULL;
        CHECK(tutti_comm_create(MPI_COMM_WORLD, NULL, &comm));
        const field f = field_make(comm, j.recipe, &j.spectrum);
        CHECK(tutti_comm_destroy(comm));
        write_outputs(&j, &f);
        free(f.shells);
        free(f.values);
    }
    free(j.spectrum.rows);
    const bool failed = problem_anywhere(&j.why);
    if (failed && j.rank == 0)
        (void)fprintf(stderr, "random-field: %s\n", j.why.text);
    return cli_finish(failed);
}
