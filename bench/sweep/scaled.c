#include "sweep/scaled.h"

#include "sweep/arrays.h"

static library mpi;
static char *products;
static size_t capacity;

static bool scales(const job *j)
{
    return j->reduction == TUTTI_REDUCE_AVG || j->reduction == TUTTI_REDUCE_PREMUL_SUM;
}

static const char *refusal(const job *j)
{
    job sum = *j;
    sum.reduction = scales(j) ? TUTTI_REDUCE_SUM : j->reduction;
    return scales(j) && !(ONE(j->type) & (LONG_INTEGERS | REALS)) ? "a loop for this type"
                                                                  : mpi.refusal(&sum);
}

static void free_products(void)
{
    free(products);
    products = NULL;
    capacity = 0;
}

static void scale(task_kind kind, tutti_type type, operands at, int64_t count, int by)
{
    cpu_loop_once(&(task){kind, element_of(type), count, 1, {count, by}, .slots = 1, .at = {at}});
}

static void issue_scaled(const job *j)
{
    job sum = *j;
    sum.reduction = TUTTI_REDUCE_SUM;
    if (j->reduction == TUTTI_REDUCE_PREMUL_SUM) {
        const size_t bytes = (size_t)send_count(j) * tutti_type_size(j->type);
        if (bytes >= capacity) {
            free_products();
            products = cli_calloc(1, capacity = bytes + 1);
        }
        sum.send = products;
        sum.in_place = false;
        scale(TASK_MULTIPLY, j->type, (operands){.x = j->send, .z = products}, send_count(j),
              FACTOR);
    }
    mpi.issue(&sum);
    if (j->reduction == TUTTI_REDUCE_AVG && receives(j))
        scale(TASK_DIVIDE, j->type, (operands){.z = j->recv}, recv_count(j), ranks);
}

static void issue(const job *j)
{
    (scales(j) ? issue_scaled : mpi.issue)(j);
}

library scaled_library(void)
{
    library made = mpi = mpi_library();
    made.refusal = refusal;
    made.issue = issue;
    made.close = free_products;
    return made;
}
