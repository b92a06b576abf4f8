#include "backend/cuda/fft_plans.h"

#include "backend/cuda/fft.h"

#include <stdio.h>
#include <string.h>

enum { MAX_PLANS = 32 };

tutti_status tt_cufft_status(cufftResult result, const char *function)
{
    if (result == CUFFT_SUCCESS)
        return TUTTI_OK;
    if (result == CUFFT_ALLOC_FAILED)
        return tt_fail(TUTTI_ERR_MEMORY, "%s ran out of memory", function);
    return tt_fail(TUTTI_ERR_SYSTEM, "%s failed with cuFFT error %d", function, (int)result);
}

void tt_cufft_version(char *text, size_t size)
{
    int version = 0;
    (void)cufftGetVersion(&version);
    (void)snprintf(text, size, "%d.%d.%d", version / 1000, version / 100 % 10, version % 100);
}

static void destroy_plan(tt_cached_plan *plan)
{
    (void)cufftDestroy(((tt_cufft_plan *)plan)->handle);
    free(plan);
}

/* Scaling in a callback saves a pass over memory. */
static void write_scaling(tutti_type type, int side, double scale, tt_text *source)
{
    const bool complex = tt_type_in(type, TT_COMPLEX_FAMILY);
    const char *real = tt_types[type].value == TUTTI_F32 ? "float" : "double";
    tt_text_add(source, "typedef %s%s T;\n", real, complex ? "2" : "");
    tt_text_add(source,
                "static __device__ T scaled(T x) { const %s s = __longlong_as_double(0x%llxLL); "
                "return %s; }\n",
                real, (unsigned long long)(tt_word){.f64 = scale}.u64,
                complex ? "{x.x * s, x.y * s}" : "x * s");
    tt_text_add(source, "%s\n",
                side == TT_IN ? "__device__ T tutti_scale(void *in, unsigned long long k, void *, "
                                "void *) { return scaled(((T *)in)[k]); }"
                              : "__device__ void tutti_scale(void *out, unsigned long long k, T x, "
                                "void *, void *) { ((T *)out)[k] = scaled(x); }");
}

/* cuFFT reads `code` when it makes the plan. */
static tutti_status set_callback(const tt_gpu *gpu, const tt_fft *fft, int side, cufftHandle plan,
                                 tt_binary *code)
{
    static const cufftXtCallbackType kinds[2][4] = {
        {CUFFT_CB_LD_REAL, CUFFT_CB_LD_REAL_DOUBLE, CUFFT_CB_LD_COMPLEX,
         CUFFT_CB_LD_COMPLEX_DOUBLE},
        {CUFFT_CB_ST_REAL, CUFFT_CB_ST_REAL_DOUBLE, CUFFT_CB_ST_COMPLEX,
         CUFFT_CB_ST_COMPLEX_DOUBLE}};
    const tutti_type type = side == TT_IN ? fft->in.type : fft->out.type;
    const bool given = tt_fft_has_source(fft, side);
    void *data = given ? fft->sources->data[side].data : NULL;
    tt_text source = {0};
    if (given)
        tt_text_add(&source, "#include \"cufft.h\"\n#line 1 \"callback\"\n%s\n",
                    fft->sources->text[side]);
    else if (fft->scale != 1 && side == (tt_fft_has_source(fft, TT_OUT) ? TT_IN : TT_OUT))
        write_scaling(type, side, fft->scale, &source);
    else
        return TUTTI_OK;
    const tutti_status status =
        source.status == TUTTI_OK
            ? tt_compile_callback(tt_text_string(&source), gpu->architecture, code)
            : source.status;
    tt_text_free(&source);
    TT_TRY(status);
    return TT_CUFFT(cufftXtSetJITCallback, plan, given ? fft->sources->name[side] : "tutti_scale",
                    code->bytes, code->size, kinds[side][type - TUTTI_F32], data ? &data : NULL);
}

static tutti_status fill_plan(const tt_gpu *gpu, const tt_fft *fft, tt_cufft_plan *plan,
                              tt_binary code[2])
{
    tt_cufft_key key = plan->key;
    TT_TRY(TT_CUFFT(cufftCreate, &plan->handle));
    TT_TRY(TT_CUFFT(cufftSetAutoAllocation, plan->handle, 0));
    for (int side = TT_IN; side <= TT_OUT; side++)
        TT_TRY(set_callback(gpu, fft, side, plan->handle, &code[side]));
    const tutti_status status =
        TT_CUFFT(cufftMakePlanMany64, plan->handle, (int)key.rank, key.length, key.embed[TT_IN],
                 key.stride[TT_IN], key.distance[TT_IN], key.embed[TT_OUT], key.stride[TT_OUT],
                 key.distance[TT_OUT], (cufftType)key.type, key.batch, &plan->work_bytes);
    if (status == TUTTI_ERR_SYSTEM && fft->sources)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "cuFFT cannot link the callback; check its name and its signature");
    return status;
}

static tutti_status make_plan(const tt_gpu *gpu, const tt_cufft_key *key, const tt_fft *fft,
                              tt_cufft_plan **made)
{
    tt_binary code[2] = {{0}, {0}};
    tt_cufft_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return tt_out_of_memory("an FFT plan");
    *plan = (tt_cufft_plan){.cached = {.key = &plan->key, .destroy = destroy_plan}, .key = *key};
    const tutti_status status = fill_plan(gpu, fft, plan, code);
    free(code[TT_IN].bytes);
    free(code[TT_OUT].bytes);
    if (status == TUTTI_OK)
        *made = plan;
    else
        destroy_plan(&plan->cached);
    return status;
}

static tt_digest digest_callbacks(const tt_fft *fft)
{
    tt_digest digest = {{0}};
    tt_digest_add(&digest, &fft->scale, sizeof fft->scale);
    for (int side = TT_IN; side <= TT_OUT; side++) {
        if (!tt_fft_has_source(fft, side))
            continue;
        const tt_sources *s = fft->sources;
        tt_digest_add(&digest, &side, sizeof side);
        tt_digest_add(&digest, s->text[side], strlen(s->text[side]) + 1);
        tt_digest_add(&digest, s->name[side], strlen(s->name[side]) + 1);
        tt_digest_add(&digest, &s->data[side].data, sizeof(void *));
    }
    return digest;
}

tutti_status tt_cufft_find_plan(tt_gpu *gpu, tt_cufft_key key, const tt_fft *fft,
                                tt_cufft_plan **found)
{
    key.callbacks = digest_callbacks(fft);
    *found = tt_plan_cache_hold(&gpu->plans, &key, sizeof key);
    if (*found)
        return TUTTI_OK;
    TT_TRY(tt_plan_cache_make_room(&gpu->plans, MAX_PLANS));
    TT_TRY(make_plan(gpu, &key, fft, found));
    tt_plan_cache_add(&gpu->plans, &(*found)->cached);
    return TUTTI_OK;
}

void tt_cufft_forget_plans(tt_gpu *gpu)
{
    tt_plan_cache_free(&gpu->plans);
}
