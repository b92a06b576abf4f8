/* The local steps that the fabrics and the algorithms share. */
#include "collective/comm.h"
#include "collective/pack.h"

#include <stdio.h>

tutti_status tt_fabric_copy(const tt_fabric *fabric, void *to, const void *from, int64_t bytes)
{
    if (to == from || bytes == 0)
        return TUTTI_OK;
    return fabric->backend->ops->move(fabric->backend, &(tt_move){to, from, bytes, 1, 0, 0}, 1,
                                      NULL);
}

tt_combine tt_combine_for(const tt_call *call, int64_t count, tt_number *factor)
{
    tt_combine combine = {.type = call->type, .reduction = call->reduction, .count = count};
    if (call->reduction == TUTTI_REDUCE_PREMUL_SUM) {
        combine.reduction = TUTTI_REDUCE_SUM;
        combine.factor = call->factor;
        combine.factor_type = call->type;
        combine.factor_on_backend = call->factor_on_backend;
    } else if (tt_type_in(call->type, TT_COMPLEX_FAMILY) && call->reduction != TUTTI_REDUCE_PROD) {
        combine.type = tt_types[call->type].value;
        combine.count *= 2;
    }
    combine.out_type = combine.type;
    if (call->reduction != TUTTI_REDUCE_AVG)
        return combine;

    /* As in NCCL: integers are summed and then divided, and floats are scaled and then summed. */
    combine.reduction = TUTTI_REDUCE_SUM;
    if (tt_type_in(call->type, TT_INTEGERS)) {
        combine.divisor = call->ranks;
        return combine;
    }
    combine.factor_type = tt_types[call->type].value;
    const tt_word share = combine.factor_type == TUTTI_F32
                              ? (tt_word){.f32 = (float)(1.0 / call->ranks)}
                              : (tt_word){.f64 = 1.0 / call->ranks};
    combine.factor = memcpy(factor, &share, sizeof share);
    return combine;
}

tutti_status tt_fabric_finish(const tt_fabric *fabric, tt_combine combine, const void *in,
                              void *out)
{
    if (!combine.factor && !combine.divisor && combine.reduction != TUTTI_REDUCE_EXACT_SUM)
        return tt_fabric_copy(fabric, out, in, combine.count * tt_size_of(combine.type));
    combine.arrays = (tt_arrays){.in = &in, .out = &out, .inputs = 1, .outputs = 1};
    return fabric->backend->ops->combine(fabric->backend, &combine);
}

tutti_status tt_transfer_mismatch(const tt_transfer *receive, const tt_transfer *other)
{
    const tutti_comm *comm = receive->comm;
    const char *site = receive->site ? tt_site_text(receive->site) : "in a collective";
    char sender[TT_HOST_NAME_BYTES + TT_SITE_BYTES + 8];
    (void)snprintf(sender, sizeof sender, "%s%s%s", tt_host_of(comm, receive->peer),
                   other->site ? ", " : "", other->site ? tt_site_text(other->site) : "");
    if (receive->pairing == other->pairing &&
        (receive->count != other->count || receive->type != other->type))
        return tt_fail(TUTTI_ERR_MISMATCH,
                       "rank %d (node %s) sends %lld %s to rank %d, which expects %lld %s (%s)",
                       receive->peer, sender, (long long)other->count, tutti_type_name(other->type),
                       comm->rank, (long long)receive->count, tutti_type_name(receive->type), site);
    return tt_fail(
        TUTTI_ERR_MISMATCH,
        "what rank %d (node %s) sends is not what rank %d receives (%s): a send and its "
        "receive must lie between the same two collectives, and recorded ones pair up in "
        "the order of their recording",
        receive->peer, sender, comm->rank, site);
}

static bool is_to_self(const tt_transfer *transfer, bool sending)
{
    return transfer->peer == transfer->comm->rank && transfer->sending == sending;
}

/* The send that has as many sends to self before it as `receive` has receives from self. */
static const tt_transfer *matching_send(const tt_transfer *transfers, int count,
                                        const tt_transfer *receive)
{
    int earlier = 0;
    for (const tt_transfer *t = transfers; t < receive; t++)
        earlier += t->comm == receive->comm && is_to_self(t, false);
    for (const tt_transfer *t = transfers; t < transfers + count; t++)
        if (t->comm == receive->comm && is_to_self(t, true) && earlier-- == 0)
            return t;
    return NULL;
}

tutti_status tt_transfers_to_self(const tt_fabric *fabric, const tt_transfer *transfers, int count,
                                  int stage)
{
    const tt_transfer *lonely = NULL;
    int unmatched = 0;
    for (const tt_transfer *t = transfers; t < transfers + count; t++) {
        if (t->peer != t->comm->rank)
            continue;
        lonely = t;
        const tt_transfer *send = t->sending ? NULL : matching_send(transfers, count, t);
        send = send && send->start <= t->due && t->start <= send->due ? send : NULL;
        unmatched += send ? -1 : 1;
        if (!send || tt_max(send->start, t->start) != stage)
            continue;
        if (send->count != t->count || send->type != t->type)
            return tt_transfer_mismatch(t, send);
        if (!send->buffer && !t->buffer) {
            TT_TRY(tt_fabric_copy(fabric, t->data, send->data, t->bytes));
            continue;
        }
        const tutti_view from = tutti_view_array(send->data, t->type, t->count);
        const tutti_view to = tutti_view_array(t->data, t->type, t->count);
        TT_TRY(tt_copy_run(t->comm->session, &(tt_copy){send->buffer ? send->buffer->view : from,
                                                        t->buffer ? t->buffer->view : to,
                                                        send->buffer && send->buffer->on_host,
                                                        t->buffer && t->buffer->on_host}));
    }
    if (lonely && unmatched)
        return tt_fail(TUTTI_ERR_MISMATCH,
                       "rank %d's sends to itself and receives from itself do not "
                       "pair up within their group (%s)",
                       lonely->peer, tt_site_text(lonely->site));
    return TUTTI_OK;
}
