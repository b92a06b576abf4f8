/* On the CPU, runs a step along with those behind it where that saves a trip through memory: two
 * passes of FFTs plane by plane, or a pass on the blocks of an exchange where the peers have them.
 * Each rank decides that for itself. */
#include "record/recorder.h"

#include "backend/cpu/lines.h"
#include "collective/host/borrow.h"

bool tt_exchange_is_read_in_place(const tutti_comm *comm, int64_t bytes)
{
    enum { LEAST_BLOCK = 16 << 10 };
    return !comm->gpu && comm->size > 1 && comm->host.layout.islands == 1 &&
           bytes / comm->size >= LEAST_BLOCK;
}

bool tt_op_is_read_in_place(const tt_op *op)
{
    const tt_collective *c = &op->collective;
    return op->kind == TT_OP_COLLECTIVE && c->transform && !c->ragged &&
           tt_exchange_is_read_in_place(c->comm, c->bytes);
}

static tt_cpu_lines *lines_at(const tutti_program *program, const tt_step *step)
{
    const tt_task *task =
        step < program->steps.at + program->steps.count && step->kind == TT_STEP_LOCAL
            ? program->slots.at[step->first].task
            : NULL;
    return task && !program->rec->session->backend->device ? tt_cpu_lines_of(task) : NULL;
}

static bool run_pair(const tutti_program *program, const tt_step *step)
{
    tt_cpu_lines *first = lines_at(program, step),
                 *second = first ? lines_at(program, step + 1) : NULL;
    return second && tt_cpu_lines_run_pair(first, second);
}

static bool writes_to(const tutti_program *program, const tt_step *step, const tutti_view *view)
{
    tt_access access;
    TT_EACH_ACCESS (access, &program->ops.at[step->first])
        if (access.writes && tt_view_overlap(&access.view, view))
            return true;
    return false;
}

/* Returns how many of the steps from `next` on it has run. Only those read the exchange's result.
 */
static size_t use_blocks(const tutti_program *program, const tt_collective *op, char *const *blocks,
                         const tt_step *next)
{
    const int ranks = op->comm->size;
    const int64_t each = op->bytes / ranks;
    tt_cpu_lines *reader = next ? lines_at(program, next) : NULL;
    if (!reader || writes_to(program, next, &op->send.view) ||
        !tt_cpu_lines_divert(reader, op->recv.view.data, each, blocks, ranks)) {
        for (int k = 0, peer = op->comm->rank; k < ranks; k++, peer = (peer + 1) % ranks)
            memcpy(tt_advance(op->recv.view.data, peer * each), blocks[peer], (size_t)each);
        return 0;
    }
    const bool paired = lines_at(program, next + 1) &&
                        !writes_to(program, next + 1, &op->send.view) && run_pair(program, next);
    for (bool first = true; !paired && tt_cpu_lines_run_slice(reader, first);)
        first = false;
    tt_cpu_lines_end_diversion(reader);
    return paired ? 2 : 1;
}

tutti_status tt_exchange_read_in_place(const tutti_program *program, const tt_collective *op,
                                       const tt_step *next, size_t *ran)
{
    tutti_comm *comm = op->comm;
    char **blocks = malloc((size_t)comm->size * sizeof *blocks);
    if (!blocks)
        return tt_out_of_memory("the blocks of an exchange");
    const tutti_status status = tt_blocks_borrow(op, blocks);
    *ran = status == TUTTI_OK ? use_blocks(program, op, blocks, next) : 0;
    free(blocks);
    return status == TUTTI_OK ? tt_blocks_return(comm) : status;
}

tutti_status tt_program_run_jointly(const tutti_program *program, const tt_step *step,
                                    size_t *behind)
{
    const tt_op *op = step->kind == TT_STEP_COLLECTIVES && step->count == 1
                          ? program->items.at[step->first].op
                          : NULL;
    if (op && tt_op_is_read_in_place(op))
        return tt_exchange_read_in_place(program, &op->collective, step + 1, behind);
    *behind = run_pair(program, step) ? 1 : step->span;
    return *behind > step->span ? TUTTI_OK : tt_program_run_step(program, step);
}
