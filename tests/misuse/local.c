/* Memory, copies, zips, user ops, random fills and FFTs. */
#include "misuse.h"

static void allocation(void **state)
{
    tutti_view view = {0};
    (void)state;
    BAD(tutti_alloc(NULL, TUTTI_F32, 1, &view), "`comm` is NULL");
    BAD(tutti_alloc(world, TUTTI_F32, 1, NULL), "`view` is NULL");
    BAD(tutti_alloc(world, TUTTI_F32, -1, &view), "negative");
    BAD(tutti_alloc(world, TUTTI_F32, INT64_MAX, &view), "too large");
    FAILS(tutti_alloc(world, TUTTI_U8, INT64_C(1) << 56, &view), TUTTI_ERR_MEMORY,
          "72057594037927936 bytes");
    BAD(tutti_alloc_host(NULL, TUTTI_F32, 1, &view), "`comm` is NULL");
    BAD(tutti_alloc_host(world, TUTTI_F32, 1, NULL), "`view` is NULL");
    BAD(tutti_alloc_host(world, TUTTI_C128, INT64_C(1) << 60, &view), "too large");
    EACH_WRONG_ENUM (wrong) {
        BAD(tutti_alloc(world, (tutti_type)wrong, 1, &view), "not a tutti_type");
        BAD(tutti_alloc_host(world, (tutti_type)wrong, 1, &view), "not a tutti_type");
    }
    assert_null(view.data);

    OK(tutti_alloc(world, TUTTI_F32, LENGTH, &view));
    BAD(tutti_free(NULL, view), "`comm` is NULL");
    BAD(tutti_free(world, tutti_view_slice(view, 0, 1, 1)), "does not start an allocation");
    BAD(tutti_free(world, tutti_view_array(&view, TUTTI_U8, 1)), "does not start an allocation");
    tutti_program *holder = small_program(view);
    OK(tutti_free(world, view));
    BAD_VIEW(view, "has been freed");
    BAD(tutti_free(world, view), "has been freed");
    OK(tutti_program_destroy(holder));
    BAD(tutti_free(world, view), "has been freed");
}

static void copies(void **state)
{
    const tutti_view x = array(TUTTI_F32), y = array(TUTTI_F32);
    float host[LENGTH] = {0};
    (void)state;
    BAD(tutti_copy(NULL, x, y), "`rec` is NULL");
    BAD(tutti_fill(NULL, host, y), "`rec` is NULL");
    BAD(tutti_upload(NULL, host, y), "`rec` is NULL");
    BAD(tutti_download(NULL, x, host), "`rec` is NULL");
    BAD(tutti_fill(rec, NULL, y), "`element` is NULL");
    BAD(tutti_upload(rec, NULL, y), "`from` is unusable: its address is NULL");
    BAD(tutti_download(rec, x, NULL), "`to` is unusable: its address is NULL");
    BAD(tutti_copy(rec, x, array(TUTTI_I32)), "8 f32 and `to` has 8 i32");
    BAD(tutti_copy(rec, x, tutti_view_reverse(x, 0)), "overlap in part");
    EACH_SPOILED (bad, y) {
        BAD(tutti_copy(rec, x, bad.view), bad.words);
        BAD(tutti_copy(rec, bad.view, x), bad.words);
        BAD(tutti_fill(rec, host, bad.view), bad.words);
        BAD(tutti_upload(rec, host, bad.view), bad.words);
        BAD(tutti_download(rec, bad.view, host), bad.words);
    }
}

static tutti_status give_up(const tutti_invocation *invocation)
{
    return *(const tutti_status *)invocation->data;
}

static void zips_and_user_ops(void **state)
{
    const tutti_view x = array(TUTTI_F32);
    const tutti_arg arg = TUTTI_WRITES(x);
    tutti_status outcome = TUTTI_ERR_MEMORY;
    const tutti_user_op op = {"quitter", give_up, give_up, &outcome, 0};
    (void)state;
    BAD(tutti_zip_args(NULL, "x = 1", &arg, 1), "`rec` is NULL");
    BAD(tutti_zip_args(rec, NULL, &arg, 1), "`text` is NULL");
    BAD(tutti_zip_args(rec, "x = 1", NULL, 1), "`args` is NULL");
    BAD(tutti_zip_args(rec, "x = absent", &arg, 1), "`absent`");
    BAD(tutti_user_args(NULL, &op, &arg, 1), "`rec` is NULL");
    BAD(tutti_user_args(rec, NULL, &arg, 1), "`op` is NULL");
    BAD(tutti_user_args(rec, &op, NULL, 1), "`args` is NULL");
    FAILS(tutti_user_args(rec, &(tutti_user_op){0}, &arg, 1), TUTTI_ERR_UNSUPPORTED, "no callback");
    FAILS(tutti_user_args(rec, &op, &arg, 1), TUTTI_ERR_MEMORY, "quitter");
    EACH_WRONG_ENUM (wrong)
        BAD(tutti_user(rec, &op, tutti_arg_access("x", x, (tutti_access)wrong)), "TUTTI_READS");
    EACH_SPOILED (bad, x) {
        BAD(tutti_zip(rec, "x = 1", tutti_arg_view("x", bad.view)), bad.words);
        BAD(tutti_user(rec, &op, tutti_arg_access("x", bad.view, TUTTI_READ)), bad.words);
    }
}

static void generators(void **state)
{
    tutti_rng *rng = NULL;
    tutti_rng_state saved = {{0}};
    (void)state;
    BAD(tutti_rng_create(NULL, TUTTI_RNG_PHILOX, 0, &rng), "`comm` is NULL");
    BAD(tutti_rng_create(world, TUTTI_RNG_PHILOX, 0, NULL), "`rng` is NULL");
    BAD(tutti_rng_create(world, TUTTI_RNG_SOBOL32, 1, &rng), "has no seed");
    BAD(tutti_rng_create_sobol(NULL, TUTTI_RNG_SOBOL32, 1, &rng), "`comm` is NULL");
    BAD(tutti_rng_create_sobol(world, TUTTI_RNG_SOBOL32, 1, NULL), "`rng` is NULL");
    EACH_WRONG_ENUM (wrong) {
        BAD(tutti_rng_create(world, (tutti_rng_kind)wrong, 0, &rng), "not a tutti_rng_kind");
        BAD(tutti_rng_create_sobol(world, (tutti_rng_kind)wrong, 1, &rng), "`kind` is");
    }
    BAD(tutti_rng_create_sobol(world, TUTTI_RNG_SOBOL32, INT32_MAX, &rng), "`dimensions` is");
    BAD(tutti_rng_seed(NULL, 0), "`rng` is NULL");
    BAD(tutti_rng_save(NULL, &saved), "`rng` is NULL");
    BAD(tutti_rng_restore(NULL, &saved), "`rng` is NULL");
    GIVES((tutti_rng_destroy(NULL), !rng));

    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 0, &rng));
    BAD(tutti_rng_save(rng, NULL), "`state` is NULL");
    BAD(tutti_rng_restore(rng, NULL), "`state` is NULL");
    BAD(tutti_rng_restore(rng, &saved), "not from tutti_rng_save");
    OK(tutti_group_begin(rec, NULL));
    OK(tutti_rng_bits(rec, rng, tutti_by_box(), array(TUTTI_U32)));
    BAD_NOW(tutti_rng_seed(rng, 0), "end it first");
    BAD_NOW(tutti_rng_save(rng, &saved), "end it first");
    BAD_NOW(tutti_rng_restore(rng, &saved), "end it first");
    tutti_rng_destroy(rng);
    OK(tutti_group_end(rec));
}

/* `out` is f64, and the fills of integers take it as i64. */
static void refuse_all_fills(tutti_recorder *on, tutti_rng *rng, tutti_index index, tutti_view out,
                             const char *words)
{
    const double weights[] = {1, 2};
    tutti_view integers = out;
    integers.type = out.type == TUTTI_F64 ? TUTTI_I64 : out.type;
    BAD(tutti_rng_bits(on, rng, index, integers), words);
    BAD(tutti_rng_integer(on, rng, index, 0, 1, integers), words);
    BAD(tutti_rng_uniform(on, rng, index, 0, 1, out), words);
    BAD(tutti_rng_normal(on, rng, index, 0, 1, out), words);
    BAD(tutti_rng_lognormal(on, rng, index, 0, 1, out), words);
    BAD(tutti_rng_exponential(on, rng, index, 1, out), words);
    BAD(tutti_rng_cauchy(on, rng, index, 0, 1, out), words);
    BAD(tutti_rng_gamma(on, rng, index, 1, 1, out), words);
    BAD(tutti_rng_beta(on, rng, index, 1, 1, out), words);
    BAD(tutti_rng_poisson(on, rng, index, 1, out), words);
    BAD(tutti_rng_discrete(on, rng, index, weights, 2, out), words);
}

#define BAD_INDEX(index, words) (note_call(#index), refuse_all_fills(rec, rng, index, out, words))

static void fills(void **state)
{
    const tutti_view out = array(TUTTI_F64);
    const tutti_index box = tutti_by_box();
    tutti_rng *rng = NULL, *foreign = NULL;
    tutti_comm *other = NULL;
    (void)state;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 0, &rng));
    OK(tutti_comm_create(MPI_COMM_SELF, NULL, &other));
    OK(tutti_rng_create(other, TUTTI_RNG_PHILOX, 0, &foreign));
    OK(tutti_comm_destroy(other));
    refuse_all_fills(NULL, rng, box, out, "`rec` is NULL");
    refuse_all_fills(rec, NULL, box, out, "`rng` is NULL");
    refuse_all_fills(rec, foreign, box, out, "from another communicator");
    refuse_all_fills(rec, rng, box, array(TUTTI_F64_LOC), "`out` is f64_loc");
    EACH_SPOILED (bad, out)
        refuse_all_fills(rec, rng, box, bad.view, bad.words);
    BAD_INDEX((tutti_index){0}, "tutti_by_*");
    BAD_INDEX(tutti_by_range(tutti_split(NULL, LENGTH)), "the range has -1 indices");
    BAD_INDEX(tutti_by_range((tutti_range){INT64_MAX, LENGTH, INT64_MAX}), "range");
    BAD_INDEX(tutti_by_ids((tutti_view){0}), "`ids` is unusable");
    BAD_INDEX(tutti_by_ids(array(TUTTI_F32)), "`ids` is f32");
    GIVES(tutti_by_box().kind == TUTTI_INDEX_BOX); /* it takes nothing that could be wrong */
    tutti_rng_destroy(foreign);
    tutti_rng_destroy(rng);
}

static void parameters_of_distributions(void **state)
{
    const tutti_view out = array(TUTTI_F64), bytes = array(TUTTI_U8);
    const tutti_index box = tutti_by_box();
    const double wrong[] = {NAN, -INFINITY, INFINITY, -1}, one = 1;
    tutti_rng *rng = NULL;
    (void)state;
    OK(tutti_rng_create(world, TUTTI_RNG_PHILOX, 0, &rng));
    for (const double *w = wrong; w < wrong + COUNT_OF(wrong); w++) {
        BAD(tutti_rng_uniform(rec, rng, box, 0, *w, out), "not a finite range");
        BAD(tutti_rng_normal(rec, rng, box, 0, *w, out), "deviation");
        BAD(tutti_rng_lognormal(rec, rng, box, 0, *w, out), "deviation");
        BAD(tutti_rng_exponential(rec, rng, box, *w, out), "rate");
        BAD(tutti_rng_cauchy(rec, rng, box, 0, *w, out), "scale");
        BAD(tutti_rng_gamma(rec, rng, box, *w, 1, out), "shape");
        BAD(tutti_rng_gamma(rec, rng, box, 1, *w, out), "scale");
        BAD(tutti_rng_beta(rec, rng, box, 1, *w, out), "`b`");
        BAD(tutti_rng_poisson(rec, rng, box, *w, out), "`mean`");
        BAD(tutti_rng_discrete(rec, rng, box, w, 1, out), "weight");
    }
    BAD(tutti_rng_integer(rec, rng, box, INT64_MIN, INT64_MAX, bytes), "not a range of u8");
    BAD(tutti_rng_integer(rec, rng, box, 1, 0, bytes), "1 to 0");
    BAD(tutti_rng_discrete(rec, rng, box, NULL, 1, out), "`weights`");
    BAD(tutti_rng_discrete(rec, rng, box, &one, 0, out), "`count`");
    BAD(tutti_rng_discrete(rec, rng, box, &one, INT32_MAX, out), "`count`");
    BAD(tutti_rng_discrete(rec, rng, box, &one, INT64_MAX, out), "do not fit in f64");
    tutti_rng_destroy(rng);
}

static tutti_status transform_with(tutti_view z, tutti_fft_callback load)
{
    return tutti_fft_with(rec, z, z, 1, TUTTI_FFT_FORWARD, &(tutti_fft_options){.load = load});
}

static void transforms(void **state)
{
    const tutti_view z = array(TUTTI_C64), w = array(TUTTI_C64);
    const tutti_fft_direction forward = TUTTI_FFT_FORWARD;
    const tutti_fft_callback_kind load = TUTTI_FFT_LOAD_C64;
    (void)state;
    BAD(tutti_fft(NULL, z, w, 1, forward), "`rec` is NULL");
    BAD(tutti_fft_with(NULL, z, w, 1, forward, NULL), "`rec` is NULL");
    BAD(tutti_fft(rec, z, w, 0, forward), "`axes`");
    BAD(tutti_fft(rec, z, w, UINT32_MAX, forward), "`axes`");
    BAD(tutti_fft(rec, z, array(TUTTI_C128), 1, forward), "`in` is c64 and `out` is c128");
    BAD(tutti_fft_with(rec, z, w, 1, forward, &(tutti_fft_options){.flags = 4}), "`flags`");
    EACH_WRONG_ENUM (wrong) {
        const tutti_fft_callback_kind kind = (tutti_fft_callback_kind)wrong;
        BAD(tutti_fft(rec, z, w, 1, (tutti_fft_direction)wrong), "not a tutti_fft_direction");
        BAD(transform_with(z, (tutti_fft_callback){.kind = kind, .expression = "x"}), "kind");
    }
    BAD(transform_with(z, (tutti_fft_callback){.kind = load}), "either an expression");
    BAD(transform_with(z, (tutti_fft_callback){.kind = load, .source = ""}), "and a name");
    BAD(transform_with(z, (tutti_fft_callback){.kind = load, .expression = "x", .count = 1}),
        "`args` is NULL");
    EACH_SPOILED (bad, w) {
        BAD(tutti_fft(rec, bad.view, z, 1, forward), bad.words);
        BAD(tutti_fft(rec, z, bad.view, 1, forward), bad.words);
    }
}

SUITE(local, TEST(allocation), TEST(copies), TEST(zips_and_user_ops), TEST(generators), TEST(fills),
      TEST(parameters_of_distributions), TEST(transforms));
