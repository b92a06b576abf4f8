#include "record/recorder.h"

static void drop_tasks(tt_backend *backend, tt_memo *memo)
{
    for (size_t k = 0; k < memo->ops; k++) {
        if (memo->task[k])
            backend->ops->release(backend, memo->task[k]);
        memo->task[k] = NULL;
    }
}

void tt_memo_move(tt_backend *backend, tt_memo *memo, const uint64_t *addresses)
{
    tt_memo_view *views = memo->views.at;
    TT_EACH (pointer, &memo->pointers)
        *(uintptr_t *)pointer->field += addresses[pointer->view] - views[pointer->view].address;
    for (size_t v = 0; v < memo->views.count; v++)
        views[v].address = addresses[v];
    /* The CPU's tasks look their addresses up in the op. */
    if (backend->device)
        drop_tasks(backend, memo);
}

static tutti_status prepare(tt_backend *backend, tt_memo *memo)
{
    for (size_t k = 0; k < memo->ops; k++)
        if (!memo->task[k] && tt_op_needs_task(&memo->op[k])) {
            tt_op_plan_loops(&memo->op[k]);
            TT_TRY(backend->ops->prepare(backend, &memo->op[k], false, &memo->task[k]));
        }
    return TUTTI_OK;
}

static tutti_status run(tutti_recorder *rec, const tt_memo *memo)
{
    for (size_t k = 0; k < memo->ops; k++) {
        TT_SPAN(rec->trace, memo->name, memo->op[k].site, TT_MAIN_STREAM);
        TT_TRY(tt_run_local(rec->session, &memo->op[k], memo->task[k]));
    }
    return TUTTI_OK;
}

static tutti_status add_to_prelude(tutti_recorder *rec, tt_memo *memo)
{
    tt_memos *memos = &rec->memos;
    const size_t scalars = tt_memo_scalars(memo), words = 1 + memo->views.count + scalars;
    TT_TRY(tt_reserve(&memos->prelude, memos->prelude.count + words));
    uint64_t *word = memos->prelude.at + memos->prelude.count;
    memos->prelude.count += words;
    memo->holders++;
    *word++ = (uintptr_t)memo;
    TT_EACH (view, &memo->views)
        *word++ = view->address;
    for (size_t s = 0; s < scalars; s++)
        *word++ = memo->op->chain->scalars.at[s].value.u64;
    return TUTTI_OK;
}

tutti_status tt_memo_submit(tutti_recorder *rec, tt_memo *memo)
{
    tt_backend *backend = rec->session->backend;
    const bool open = tt_recorder_is_open(rec);
    /* On a device, fusing saves launches. A draw can fail, and only a list tells the peers so. */
    if (!memo->lean || (open && (!memo->small || rec->open.ops.count > 0 || backend->device ||
                                 memo->op->kind == TT_OP_DRAW)))
        return tt_submit_all(rec, memo->name, memo->op, memo->ops, TUTTI_OK);
    tutti_status status = prepare(backend, memo);
    if (status == TUTTI_OK)
        status = open ? add_to_prelude(rec, memo) : run(rec, memo);
    return status == TUTTI_OK ? TUTTI_OK : tt_refuse(rec, memo->name, memo->op, status);
}

tutti_status tt_memos_end_prelude(tutti_recorder *rec, tutti_status status)
{
    tt_backend *backend = rec->session->backend;
    for (size_t done = 0; done < rec->memos.prelude.count;) {
        const uint64_t *word = rec->memos.prelude.at + done;
        tt_memo *memo = tt_advance(NULL, (int64_t)*word++);
        const size_t scalars = tt_memo_scalars(memo);
        tt_memo_move(backend, memo, word);
        word += memo->views.count;
        for (size_t s = 0; s < scalars; s++)
            memo->op->chain->scalars.at[s].value.u64 = *word++;
        status = status == TUTTI_OK ? run(rec, memo) : status;
        tt_memo_release(backend, memo);
        done = (size_t)(word - rec->memos.prelude.at);
    }
    rec->memos.prelude.count = 0;
    return status;
}

void tt_memo_release(tt_backend *backend, tt_memo *memo)
{
    if (!memo || --memo->holders > 0)
        return;
    drop_tasks(backend, memo);
    for (size_t k = 0; k < memo->ops; k++)
        tt_op_free(&memo->op[k]);
    free(memo->views.at);
    free(memo->pointers.at);
    free(memo);
}

void tt_memos_free(tutti_recorder *rec)
{
    for (int set = 0; set < TT_MEMO_SETS; set++)
        for (int way = 0; way < TT_MEMO_WAYS && rec->memos.slot[set][way].memo; way++)
            tt_memo_release(rec->session->backend, rec->memos.slot[set][way].memo);
    free(rec->memos.prelude.at);
}
