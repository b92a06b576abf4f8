#include "ops/rng/fill.h"

#include "ops/check.h"
#include "ops/recall.h"

enum { CURAND_ALIGNMENT = 16 };

tutti_index tutti_by_range(tutti_range range)
{
    return (tutti_index){.kind = TUTTI_INDEX_RANGE, .range = range};
}

tutti_index tutti_by_box(void)
{
    return (tutti_index){.kind = TUTTI_INDEX_BOX};
}

tutti_index tutti_by_ids(tutti_view ids)
{
    return (tutti_index){.kind = TUTTI_INDEX_IDS, .ids = ids};
}

tutti_status tt_fill_open_list(tt_fill *f)
{
    if (tt_recorder_is_open(f->rec))
        return TUTTI_OK;
    TT_TRY(tutti_group_begin(tutti_at(f->rec, f->draw.site), NULL));
    f->grouped = true;
    return TUTTI_OK;
}

/* cuRAND writes dense, aligned memory: `out` itself if that will do, and else a temporary. */
static tutti_status find_room(tt_fill *f, tutti_type type, tutti_view *room)
{
    const tutti_view *out = f->out;
    tt_footprint footprint;
    int64_t extents[TUTTI_MAX_AXES];
    (void)tt_view_measure(out, &footprint);
    *room = *out;
    if (footprint.dense && !out->live && type == out->type &&
        (uintptr_t)out->data % CURAND_ALIGNMENT == 0)
        return TUTTI_OK;
    for (int a = 0; a < out->axes; a++)
        extents[a] = out->axis[a].extent;
    TT_TRY(tt_fill_open_list(f));
    *room = tutti_view_reshape(tutti_temp(f->rec, type, footprint.count), out->axes, extents);
    return room->fault ? tt_fail(TUTTI_ERR_MEMORY, "%s", room->fault) : TUTTI_OK;
}

static tutti_status draw_ahead(tt_fill *f, tt_variate variate, tt_ref value[2])
{
    tt_draw *draw = &f->draw.draw;
    const tutti_rng_kind kind = f->rng->kind;
    const tutti_type type = f->parts > 1 ? f->out->type : tt_variate_types[variate];
    if (tt_rng_is_sobol(kind) &&
        variate == (kind < TUTTI_RNG_SOBOL64 ? TT_VARIATE_WORD_64 : TT_VARIATE_WORD_32))
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s has no words of the size of %s", tt_rng_name(kind),
                       tt_types[f->out->type].name);
    f->draw.kind = TT_OP_DRAW;
    draw->variate = variate;
    TT_TRY(find_room(f, type, &draw->out));
    for (int part = 0; part < f->parts; part++)
        value[part] =
            tt_chain_load(f->chain, tt_chain_operand(f->chain, &draw->out, TT_ELEMENTS), part);
    return TUTTI_OK;
}

tutti_status tt_fill_variates(tt_fill *f, tt_variate variate, tt_ref value[2])
{
    if (f->rng->kind != TUTTI_RNG_PHILOX)
        return draw_ahead(f, variate, value);
    for (int part = 0; part < f->parts; part++)
        value[part] = tt_chain_random(f->chain, variate, f->key, f->position, part, f->parts);
    return TUTTI_OK;
}

/* Sobol's words have only one of the two widths, but a point in (0, 1] has both. */
static tutti_status draw_long_word(tt_fill *f, tt_ref word[2])
{
    tt_chain *chain = f->chain;
    if (!tt_rng_is_sobol(f->rng->kind))
        return tt_fill_variates(f, TT_VARIATE_WORD_64, word);
    TT_TRY(tt_fill_variates(f, TT_VARIATE_POSITIVE_64, word));
    *word = tt_chain_cast(
        chain, tt_chain_call(chain, TT_FN_mul, *word, tt_chain_real(chain, TUTTI_F64, 0x1p64), 0),
        TUTTI_U64);
    return TUTTI_OK;
}

/* cuRAND cannot be asked for more words in the middle of a kernel, so there an element's long word
 * picks a stream of Philox's. */
tutti_status tt_fill_sample(tt_fill *f, tt_sampler sampler, tt_ref a, tt_ref b, tt_ref *value)
{
    tt_chain *chain = f->chain;
    const bool wide = sampler == TT_SAMPLER_BELOW_64;
    tt_ref word[2] = {0, 0}, position = f->position;
    if (!position) {
        TT_TRY(draw_long_word(f, word));
        position = *word;
        if (!wide)
            *word = tt_chain_cast(chain,
                                  tt_chain_call(chain, TT_FN_shift_right, position,
                                                tt_chain_integer(chain, TUTTI_U64, 32), 0),
                                  TUTTI_U32);
    } else if (!a) {
        TT_TRY(tt_fill_variates(f, wide ? TT_VARIATE_WORD_64 : TT_VARIATE_WORD_32, word));
    }
    *value = tt_chain_sample(chain, sampler, f->key, position, a ? a : *word, b);
    return TUTTI_OK;
}

static tutti_status load_ids(tt_fill *f, const tutti_view *ids)
{
    tt_buffer buffer;
    char shapes[2][TT_SHAPE_TEXT_BYTES];
    if (f->rng->kind != TUTTI_RNG_PHILOX)
        return tt_fail(TUTTI_ERR_UNSUPPORTED, "only Philox is indexed by ids, and this is %s",
                       tt_rng_name(f->rng->kind));
    TT_TRY(tt_check_view(f->rec, ids, "ids", TT_READ | TT_MAY_BE_LIVE, &buffer));
    if (ids->type != TUTTI_I64 && ids->type != TUTTI_U64)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`ids` is %s; it must be i64 or u64",
                       tt_types[ids->type].name);
    if (!tt_view_same_shape(ids, f->out))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`ids` has %s elements and `out` has %s",
                       tt_view_shape_text(ids, shapes[0]), tt_view_shape_text(f->out, shapes[1]));
    tt_chain_follow_live(f->chain, ids);
    f->position = tt_chain_load(f->chain, tt_chain_operand(f->chain, ids, TT_ELEMENTS), 0);
    return tt_check_apart(ids, "ids", f->out, "out");
}

static tutti_status check_range(const tutti_range *range, int64_t count)
{
    if (range->count == count && range->begin >= 0 && range->begin <= TT_MAX_SPAN)
        return TUTTI_OK;
    return tt_fail(TUTTI_ERR_ARGUMENT,
                   "the range has %lld indices from %lld on, and `out` has %lld elements",
                   (long long)range->count, (long long)range->begin, (long long)count);
}

static tutti_status find_points(tt_fill *f, const tutti_index *index)
{
    const tutti_view *out = f->out;
    const int dimensions = f->rng->dimensions;
    const tutti_axis *last = &out->axis[out->axes - 1];
    const bool by_box = index->kind == TUTTI_INDEX_BOX;
    tutti_range *points = &f->draw.draw.points;
    if (f->distribution->rejects || f->parts > 1)
        return tt_fail(TUTTI_ERR_UNSUPPORTED, "%s gives one number for each point, which %s",
                       tt_rng_name(f->rng->kind),
                       f->parts > 1 ? "cannot be complex" : "this distribution might reject");
    if ((dimensions > 1 || by_box) && !(out->axes == 1 && dimensions == 1) &&
        (out->axes != 2 || out->axis[0].extent != dimensions))
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "`out` must have two axes: %d dimensions, and the points", dimensions);
    *points = by_box ? (tutti_range){last->offset, last->extent, last->global} : index->range;
    TT_TRY(check_range(points, tt_view_count(out) / dimensions));
    return points->total >= points->begin + points->count
               ? TUTTI_OK
               : tt_fail(TUTTI_ERR_ARGUMENT, "the range goes past its total");
}

static tutti_status locate(tt_fill *f, const tutti_index *index)
{
    if (index->kind == TUTTI_INDEX_IDS)
        return load_ids(f, &index->ids);
    if (index->kind != TUTTI_INDEX_RANGE && index->kind != TUTTI_INDEX_BOX)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`index` must come from a tutti_by_* function");
    if (tt_rng_is_sobol(f->rng->kind))
        return find_points(f, index);
    if (index->kind == TUTTI_INDEX_RANGE)
        TT_TRY(check_range(&index->range, tt_view_count(f->out)));
    if (f->rng->kind != TUTTI_RNG_PHILOX)
        return TUTTI_OK;
    int64_t weight[TUTTI_MAX_AXES] = {0}, next = 1;
    for (int a = f->out->axes - 1; a >= 0; next *= f->out->axis[a--].extent)
        weight[a] = next;
    f->position = index->kind == TUTTI_INDEX_BOX
                      ? tt_chain_global_index(f->chain, f->out)
                      : tt_chain_index(f->chain, index->range.begin, weight);
    return TUTTI_OK;
}

static tutti_status count_in_list(tutti_recorder *rec, tutti_rng *rng)
{
    return tt_recorder_is_open(rec) ? tt_program_count_fills(&rec->open, rng, 1) : TUTTI_OK;
}

static tutti_status describe(tt_fill *f, const tutti_index *index, tt_op *op)
{
    tutti_recorder *rec = f->rec;
    tutti_rng *rng = f->rng;
    tt_buffer out;
    tt_ref value[2] = {0, 0};
    if (!rng || rng->recorder != rec)
        return tt_fail(TUTTI_ERR_ARGUMENT, "`rng` is %s",
                       rng ? "from another communicator" : "NULL");
    TT_TRY(tt_check_view(rec, f->out, "out", TT_WRITTEN | TT_MAY_BE_LIVE, &out));
    if (!tt_type_in(f->out->type, f->distribution->families))
        return tt_fail(TUTTI_ERR_ARGUMENT, "`out` is %s; it must be %s",
                       tt_types[f->out->type].name, f->distribution->types);
    f->real = tt_types[f->out->type].value;
    f->parts = tt_parts_of(f->out->type);
    tt_chain_start(f->chain, f->out);
    tt_chain_follow_live(f->chain, f->out);
    f->key = tt_chain_scalar(f->chain, &(tt_scalar){.kind = TT_SCALAR_SEED, .rng = rng});
    (void)tt_chain_scalar(
        f->chain, &(tt_scalar){.kind = TT_SCALAR_DRAW, .rng = rng, .value.u64 = rng->pending});
    TT_TRY(locate(f, index));
    TT_TRY(f->distribution->describe(f, value));
    const bool drawn_in_place = f->draw.kind == TT_OP_DRAW &&
                                f->chain->nodes.at[value[0]].code == TT_NODE_LOAD &&
                                tt_view_same_place(&f->draw.draw.out, f->out);
    tt_chain_store(f->chain, tt_chain_operand(f->chain, f->out, TT_ELEMENTS), value, 0);
    TT_TRY(tt_check_chain(f->chain, op->site));
    op->kind = drawn_in_place ? TT_OP_NONE : TT_OP_CHAIN;
    return count_in_list(rec, rng);
}

static void write_key(tt_key *key, const tutti_index *index, const tt_fill *f)
{
    if (!f->rng || f->rng->recorder != f->rec || f->distribution->has_table) {
        tt_key_spoil(key);
        return;
    }
    tt_key_add(key, (uint64_t)f->rng->dimensions << 32 | f->rng->kind);
    if (f->rng->kind != TUTTI_RNG_PHILOX) {
        tt_key_add(key, (uint64_t)index->range.total);
        tt_key_add(key, (uintptr_t)f->out->data % CURAND_ALIGNMENT);
    }
    tt_key_add(key, (uintptr_t)f->rng);
    tt_key_add(key, tt_f64_bits(f->a));
    tt_key_add(key, tt_f64_bits(f->b));
    tt_key_add(key, (uint64_t)f->least);
    tt_key_add(key, (uint64_t)f->most);
    tt_key_add(key, index->kind);
    tt_key_add(key, (uint64_t)index->range.begin);
    tt_key_add(key, (uint64_t)index->range.count);
    tt_key_add_view(key, f->out);
    if (index->kind == TUTTI_INDEX_IDS)
        tt_key_add_view(key, &index->ids);
}

static tutti_status submit(const char *site, const tutti_index *index, tt_fill *f)
{
    const char *name = f->distribution->name;
    tt_op ops[2];
    tt_key key;
    tt_key_start(&key, f->rec, name, site);
    write_key(&key, index, f);
    tt_memo *memo = tt_recall(f->rec, &key);
    if (memo) {
        const tutti_status status = count_in_list(f->rec, f->rng);
        return status == TUTTI_OK ? tt_memo_submit(f->rec, memo)
                                  : tt_refuse(f->rec, name, memo->op, status);
    }
    f->chain = &f->rec->chain;
    f->draw = (tt_op){.site = site, .draw = {.rng = f->rng, .deviation = 1}};
    ops[1] = (tt_op){.site = site, .chain = f->chain};
    const tutti_status status = describe(f, index, &ops[1]);
    ops[0] = f->draw;
    if (ops[0].kind != TT_OP_NONE && ops[1].kind != TT_OP_NONE) /* it may have a temporary */
        tt_key_spoil(&key);
    return tt_submit_and_remember(f->rec, name, &key, ops, 2, status);
}

tutti_status tt_fill_submit(tutti_recorder *rec, tutti_rng *rng, const tutti_index *index,
                            const tutti_view *out, tt_fill *f)
{
    if (!rec)
        return tt_fail(TUTTI_ERR_ARGUMENT, "tutti_%s: `rec` is NULL", f->distribution->name);
    const char *site = tt_take_site(rec);
    f->rec = rec;
    f->rng = rng;
    f->out = out;
    const tutti_status status = submit(site, index, f);
    if (f->grouped)
        return tt_end_call(rec, status);
    if (status == TUTTI_OK && rng && !tt_recorder_is_open(rec))
        rng->draw++;
    return status;
}
