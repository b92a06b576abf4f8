#include "core/lines.h"

/* A chain between a view and a line, or with `other` TT_ELEMENTS, from the view to itself. */
static tutti_status make_stage(const tutti_view *view, tt_role other, double scale, tt_chain **made)
{
    const bool loads = other == TT_LINE_OUT;
    tt_chain *chain = *made = calloc(1, sizeof *chain);
    const tutti_view line = tt_view_dense_like(view, 0);
    const tutti_type real = tt_types[view->type].value;
    tt_ref value[2] = {0, 0};
    if (!chain)
        return tt_out_of_memory("an FFT");
    tt_chain_start(chain, view);
    const int memory = tt_chain_operand(chain, view, TT_ELEMENTS),
              held = other == TT_ELEMENTS ? memory : tt_chain_operand(chain, &line, other);
    const tt_ref factor = tt_chain_fixed(
        chain, real, real == TUTTI_F32 ? (tt_word){.f32 = (float)scale} : (tt_word){.f64 = scale});
    for (int part = 0; part < tt_parts_of(view->type); part++) {
        value[part] = tt_chain_load(chain, loads ? memory : held, part);
        if (scale != 1)
            value[part] = tt_chain_call(chain, TT_FN_mul, value[part], factor, 0);
    }
    tt_chain_store(chain, loads ? held : memory, value, 0);
    return tt_chain_finish(chain);
}

tutti_status tt_lines_of(const tt_fft *fft, tt_lines **made)
{
    tt_lines *lines = malloc(sizeof *lines);
    const int axis = tt_last_axis(fft->axes);
    if (!lines)
        return tt_out_of_memory("an FFT");
    *lines = (tt_lines){.axis = axis,
                        .stages = 2,
                        .length = tt_fft_points(fft)->axis[axis].extent,
                        .transform = {{fft->in.type, fft->out.type, fft->direction}},
                        .blocking = {fft->blocking[TT_IN], fft->blocking[TT_OUT]},
                        .consumes = fft->consumes && !tt_view_overlap(&fft->in, &fft->out)};
    tutti_status status = make_stage(&fft->in, TT_LINE_OUT, 1, &lines->stage[0]);
    if (status == TUTTI_OK)
        status = make_stage(&fft->out, TT_LINE_IN, fft->scale, &lines->stage[1]);
    if (status == TUTTI_OK)
        *made = lines;
    else
        tt_lines_free(lines);
    return status;
}

tutti_status tt_scaling_of(const tt_fft *fft, tt_chain **chain)
{
    return make_stage(&fft->out, TT_ELEMENTS, fft->scale, chain);
}

tutti_status tt_lines_clone(const tt_lines *lines, tt_lines **clone)
{
    tt_lines *copy = malloc(sizeof *copy);
    if (!copy)
        return tt_out_of_memory("an FFT");
    *copy = *lines;
    for (copy->stages = 0; copy->stages < lines->stages; copy->stages++) {
        const tutti_status status =
            tt_chain_clone(lines->stage[copy->stages], &copy->stage[copy->stages]);
        if (status != TUTTI_OK) {
            tt_lines_free(copy);
            return status;
        }
    }
    *clone = copy;
    return TUTTI_OK;
}

void tt_lines_free(tt_lines *lines)
{
    for (int s = 0; s < lines->stages; s++) {
        if (lines->stage[s])
            tt_chain_free(lines->stage[s]);
        free(lines->stage[s]);
    }
    free(lines);
}

void tt_lines_plan_loop(tt_lines *lines)
{
    const tutti_view *shape = &lines->stage[0]->shape;
    int axes[TUTTI_MAX_AXES] = {-1, -1, -1, lines->axis}, first = TT_INNER;
    int64_t cost[TUTTI_MAX_AXES] = {0};
    for (int a = shape->axes - 1; a >= 0; a--) {
        if (a == lines->axis || shape->axis[a].extent == 1)
            continue;
        for (int s = 0; s < lines->stages; s++)
            cost[a] += tt_chain_axis_cost(lines->stage[s], a);
        int slot = --first;
        for (; slot + 1 < TT_INNER && cost[axes[slot + 1]] > cost[a]; slot++)
            axes[slot] = axes[slot + 1];
        axes[slot] = a;
    }
    for (int s = 0; s < lines->stages; s++)
        tt_chain_set_loop(lines->stage[s], axes);
}

bool tt_stage_goes_across(const tt_chain *stage)
{
    int64_t votes = 0;
    TT_EACH (operand, &stage->operands) {
        const int64_t along = llabs(operand->step[TT_INNER]), across = llabs(operand->step[TT_ROW]);
        if (operand->role == TT_ELEMENTS && along && across)
            votes += (across < along ? 1 : -1) * tt_size_of(operand->view.type);
    }
    return votes > 0;
}

/* The angle is folded into an eighth of a turn, so that it keeps its last bits and the quarter
 * turns are exact. */
void tt_unit_root(int64_t k, int64_t n, long double root[2])
{
    const int64_t quarters = (8 * k + n) / (2 * n);
    const long double angle = M_PI_2l * (long double)(4 * k - quarters * n) / (long double)n,
                      c = cosl(angle), s = sinl(angle), cosines[] = {c, -s, -c, s};
    root[0] = cosines[quarters % 4];
    root[1] = cosines[(quarters + 1) % 4];
}

void tt_store_unit_root(int64_t k, int64_t n, bool single, void *to)
{
    long double root[2];
    tt_unit_root(k, n, root);
    for (int part = 0; part < 2; part++)
        if (single)
            ((float *)to)[part] = (float)root[part];
        else
            ((double *)to)[part] = (double)root[part];
}
