/* Compiles each kind of generated kernel with NVRTC, which needs no GPU. */
#include "unit.h"

#include "backend/cuda/lines.h"
#include "record/recorder.h"
#include "tutti.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

enum { HOPPER = 90, TURING = 75, HOPPER_SHARED_BYTES = 227 * TT_KIB };

static tutti_comm *comm;
static tutti_recorder *rec;
static tutti_view room;

static void compile(tt_text *source, int architecture)
{
    tt_binary binary;
    assert_ok(source->status);
    assert_ok(tt_compile(tt_text_string(source), architecture, &binary));
    assert_memory_equal(binary.bytes, "\177ELF", 4);
    free(binary.bytes);
    tt_text_free(source);
}

/* Ends a recording, which must have fused into one chain, and compiles that. */
static void compile_recording(void)
{
    tutti_program *program = NULL;
    assert_ok(tutti_record_end(rec, &program));
    assert_int_equal(program->steps.count, 1);
    const tt_op *op = &program->ops.at[program->steps.at->first];
    static tt_lines_form form;
    static tt_chain_arguments arguments[TT_MAX_STAGES];
    tt_lines_head head;
    tt_text source = {0};
    if (op->kind == TT_OP_LINES) {
        tt_lines_lay_out(op->lines, HOPPER_SHARED_BYTES, &form, &head, arguments);
        tt_emit_lines(op->lines, &form, &source);
    } else {
        tt_chain_lay_out(op->chain, TT_FREELY, form.stage, arguments);
        tt_emit_chain(op->chain, form.stage, &source);
    }
    compile(&source, HOPPER);
    assert_ok(tutti_program_destroy(program));
}

static tutti_view array(tutti_type type, int64_t count, int which)
{
    return tutti_view_array((char *)room.data + which * (128 * TT_KIB), type, count);
}

#define A(name, type, which) tutti_arg_view(name, array(type, 64, which))
#define ONE(name, type, which) tutti_arg_view(name, array(type, 1, which))

static void every_function(void **unused)
{
    (void)unused;
    static const tutti_type types[] = {TUTTI_I32, TUTTI_U32, TUTTI_I64,
                                       TUTTI_U64, TUTTI_F32, TUTTI_F64};
    for (size_t t = 0; t < TT_COUNT_OF(types); t++) {
        tt_text text = {0};
        for (const tt_function_info *f = tt_functions; f < tt_functions + TT_FUNCTION_COUNT; f++)
            if (tt_type_in(types[t], TT_INTEGERS) ? f->integers : f->floats)
                tt_text_add(&text, "y += %s(%.*s);", f->name, 3 * f->arity - 2, "x, y, x");
        assert_ok(tutti_record_begin(rec));
        assert_ok(tutti_zip(rec, tt_text_string(&text),
                            tutti_arg_view("x", tutti_view_step(array(types[t], 128, 0), 0, 2)),
                            A("y", types[t], 1)));
        compile_recording();
        tt_text_free(&text);
    }
}

static void every_type_and_fold(void **unused)
{
    (void)unused;
    assert_ok(tutti_record_begin(rec));
    for (tutti_type type = 0; tt_type_in(type, TT_NUMBERS); type++)
        assert_ok(tutti_zip(rec, "if (abs(x) > 1) x = x * table[index]",
                            A("x", type, 1 + (int)type), A("table", TUTTI_F16, 0)));
    compile_recording();
    assert_ok(tutti_record_begin(rec));
    assert_ok(tutti_zip(rec,
                        "a = sum(x); b = prod(z); c = min(i32(x)); d = argmax(x); e = exact_sum(x "
                        "* old); f = sum(z * best.value)",
                        A("x", TUTTI_F32, 0), A("z", TUTTI_C64, 1), ONE("a", TUTTI_F64, 2),
                        ONE("b", TUTTI_C128, 3), ONE("c", TUTTI_I32, 4), ONE("d", TUTTI_F32_LOC, 5),
                        ONE("e", TUTTI_ACCUMULATOR, 6), ONE("f", TUTTI_C64, 7),
                        ONE("old", TUTTI_ACCUMULATOR, 8), ONE("best", TUTTI_F64_LOC, 9)));
    compile_recording();
}

static tutti_view long_array(tutti_type type, int which, int64_t step)
{
    enum { COUNT = 1 << 17 };
    return tutti_view_step(array(type, COUNT * step, 12 * which), 0, step);
}

static void long_strided_arrays(void **unused)
{
    (void)unused;
    tutti_rng *rng = NULL;
    const tutti_view x = long_array(TUTTI_F32, 0, 3), n = long_array(TUTTI_U8, 1, 3),
                     z = long_array(TUTTI_C64, 2, 1);
    assert_ok(tutti_rng_create(comm, TUTTI_RNG_PHILOX, 1, &rng));
    assert_ok(tutti_record_begin(rec));
    assert_ok(tutti_zip(rec, "a = argmin(x); b[n] = sum(1)", TUTTI_VIEW(x), TUTTI_VIEW(n),
                        ONE("a", TUTTI_I64, 24), A("b", TUTTI_I64, 25)));
    compile_recording();
    assert_ok(tutti_record_begin(rec));
    assert_ok(tutti_rng_normal(rec, rng, tutti_by_box(), 0, 1, x));
    compile_recording();
    assert_ok(tutti_record_begin(rec));
    assert_ok(tutti_rng_uniform(rec, rng, tutti_by_box(), 0, 1, z));
    compile_recording();
    tutti_rng_destroy(rng);
}

static void every_fill(void **unused)
{
    (void)unused;
    tutti_rng *rng = NULL;
    assert_ok(tutti_rng_create(comm, TUTTI_RNG_PHILOX, 1, &rng));
    for (int64_t columns = 8; columns <= 9; columns++) {
        assert_ok(tutti_record_begin(rec));
        for (tutti_type type = TUTTI_F32; type <= TUTTI_C128; type++) {
            const tutti_view a =
                tutti_view_reshape(array(type, 4 * columns, (int)type), 2, (int64_t[]){4, columns});
            const tutti_view b = tutti_view_reshape(array(type, 4 * columns, (int)type + 4), 2,
                                                    (int64_t[]){4, columns});
            assert_ok(
                tutti_rng_uniform(rec, rng, tutti_by_box(), -1, 1,
                                  tutti_view_place(a, 1, (tutti_range){0, columns, 2 * columns})));
            assert_ok(tutti_rng_normal(rec, rng, tutti_by_box(), 0, 1, b));
        }
        compile_recording();
    }
    assert_ok(tutti_record_begin(rec));
    assert_ok(tutti_rng_uniform(rec, rng, tutti_by_box(), 0, 1, array(TUTTI_C128, 99, 0)));
    compile_recording();
    tutti_rng_destroy(rng);
}

static void samplers_bins_live_counts_and_scans(void **unused)
{
    (void)unused;
    tutti_rng *rng = NULL;
    const tutti_view count = array(TUTTI_I64, 1, 0),
                     n = tutti_view_live(array(TUTTI_I64, 64, 1), count),
                     x = tutti_view_live(array(TUTTI_F32, 64, 2), count),
                     y = tutti_view_live(array(TUTTI_F64, 64, 3), count);
    assert_ok(tutti_rng_create(comm, TUTTI_RNG_PHILOX, 1, &rng));
    assert_ok(tutti_record_begin(rec));
    assert_ok(tutti_rng_integer(rec, rng, tutti_by_box(), 0, 9, n));
    assert_ok(tutti_rng_poisson(rec, rng, tutti_by_ids(n), 3, n));
    assert_ok(tutti_rng_poisson(rec, rng, tutti_by_ids(n), 3000, n));
    assert_ok(tutti_rng_gamma(rec, rng, tutti_by_ids(n), 2, 1, x));
    assert_ok(tutti_rng_beta(rec, rng, tutti_by_box(), 2, 1, y));
    assert_ok(tutti_zip(rec, "a[n] = sum(1); b[n] = sum(x); c[n] = exact_sum(y)", TUTTI_VIEW(n),
                        TUTTI_VIEW(x), TUTTI_VIEW(y), A("a", TUTTI_I32, 4), A("b", TUTTI_F32, 5),
                        A("c", TUTTI_ACCUMULATOR, 6)));
    compile_recording();
    tutti_rng_destroy(rng);
    for (tt_fold_kind fold = 0; fold < TT_FOLD_ARGMIN; fold++) {
        tt_text source = {0};
        tt_emit_scan((tutti_type[]){TUTTI_F32, TUTTI_U32, TUTTI_F64, TUTTI_I64}[fold], fold,
                     (tt_scan_layout)(fold % 3), &source);
        compile(&source, fold ? HOPPER : TURING);
    }
}

static void lines_of_each_kind(void **unused)
{
    (void)unused;
    tutti_rng *rng = NULL;
    assert_ok(tutti_rng_create(comm, TUTTI_RNG_PHILOX, 1, &rng));
    for (tutti_type type = TUTTI_F32; type <= TUTTI_C128; type++) {
        const bool real = type <= TUTTI_F64;
        const int axis = type == TUTTI_F32 || type == TUTTI_C128;
        int64_t shape[] = {60, 60};
        const tutti_view x = tutti_view_reshape(array(type, 3600, 0), 2, shape);
        shape[axis] = real ? 31 : 60;
        const tutti_view z =
            tutti_view_reshape(array(real ? type + 2 : type, shape[0] * shape[1], 1), 2, shape);
        assert_ok(tutti_record_begin(rec));
        assert_ok(tutti_rng_normal(rec, rng, tutti_by_box(), 0, 1, x));
        assert_ok(tutti_fft(rec, x, z, TUTTI_AXIS(axis), TUTTI_FFT_FORWARD));
        assert_ok(tutti_zip(rec, "z *= 2; power[i1] = sum(norm(z))", TUTTI_VIEW(z),
                            A("power", TUTTI_F64, 2)));
        assert_ok(tutti_fft(rec, z, x, TUTTI_AXIS(axis), TUTTI_FFT_INVERSE));
        assert_ok(tutti_zip(rec, "e = sum(abs(x))", TUTTI_VIEW(x), ONE("e", TUTTI_F64, 3)));
        compile_recording();
    }
    tutti_rng_destroy(rng);
}

static void a_callback_compiles_or_names_its_mistake(void **unused)
{
    (void)unused;
    tt_binary binary;
    assert_ok(tt_compile_callback("#include <cufftXt.h>\n__device__ cufftReal f() { return 1; }",
                                  HOPPER, &binary));
    assert_true(binary.size > 0);
    free(binary.bytes);
    assert_int_equal(tt_compile_callback("__device__ float f() { return typo; }", HOPPER, &binary),
                     TUTTI_ERR_ARGUMENT);
    assert_non_null(strstr(tutti_last_error(), "typo"));
}

static void every_reduction_step(void **unused)
{
    (void)unused;
    for (tutti_type type = 0; type < TUTTI_TYPE_COUNT; type++)
        for (tutti_reduce_kind kind = 0; kind < TUTTI_REDUCE_COUNT; kind++) {
            static const tt_number factor;
            tt_number share;
            if (!tt_reduction_takes(kind, type))
                continue;
            const tt_combine step = tt_combine_for(
                &(tt_call){.type = type, .reduction = kind, .ranks = 2, .factor = &factor}, 1,
                &share);
            tt_text source = {0};
            tt_emit_combine((tt_combine_form){(uint8_t)step.type, (uint8_t)step.reduction,
                                              step.factor != NULL, step.divisor != 0,
                                              TT_SHORT_TABLE},
                            &source);
            compile(&source, HOPPER);
        }
}

static void the_fixed_kernels_on_old_and_new_gpus(void **unused)
{
    (void)unused;
    tt_text source = {0};
    tt_emit_movers(&source);
    compile(&source, HOPPER);
    tt_emit_movers(&source);
    compile(&source, TURING);
    tt_emit_combine(
        (tt_combine_form){.type = TUTTI_F16, .scaled = true, .table_words = TT_LONG_TABLE},
        &source);
    compile(&source, TURING);
}

static void a_damaged_or_unwritable_cache_only_costs_time(void **unused)
{
    (void)unused;
    char folder[] = "/tmp/tutti-cache-XXXXXX", pattern[64];
    const tt_digest key = {{1, 2}};
    tt_binary entry = {(char[]){"some machine code"}, 18}, read = {0};
    glob_t found;
    assert_non_null(mkdtemp(folder));
    setenv("TUTTI_CACHE_DIR", folder, 1);
    tt_cache_write(key, &entry);
    assert_true(tt_cache_read(key, &read));
    assert_string_equal(read.bytes, entry.bytes);
    free(read.bytes);

    (void)snprintf(pattern, sizeof pattern, "%s/*", folder);
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    FILE *file = fopen(*found.gl_pathv, "r+");
    assert_true(file && fseek(file, -3, SEEK_END) == 0 && fputc('!', file) == '!' &&
                fclose(file) == 0);
    assert_false(tt_cache_read(key, &read));
    assert_int_equal(truncate(*found.gl_pathv, 5), 0);
    assert_false(tt_cache_read(key, &read));

    tt_text source = {0};
    setenv("TUTTI_CACHE_DIR", *found.gl_pathv, 1); /* a file, not a folder */
    tt_emit_combine((tt_combine_form){.type = TUTTI_I32, .table_words = TT_MEDIUM_TABLE}, &source);
    compile(&source, HOPPER);
    assert_true(unlink(*found.gl_pathv) == 0 && rmdir(folder) == 0);
    globfree(&found);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_function),
        cmocka_unit_test(every_type_and_fold),
        cmocka_unit_test(every_fill),
        cmocka_unit_test(long_strided_arrays),
        cmocka_unit_test(lines_of_each_kind),
        cmocka_unit_test(a_callback_compiles_or_names_its_mistake),
        cmocka_unit_test(samplers_bins_live_counts_and_scans),
        cmocka_unit_test(every_reduction_step),
        cmocka_unit_test(the_fixed_kernels_on_old_and_new_gpus),
        cmocka_unit_test(a_damaged_or_unwritable_cache_only_costs_time)};
    tutti_config config = TUTTI_CONFIG_INIT;
    config.backend = TUTTI_BACKEND_CPU;
    MPI_Init(&argc, &argv);
    assert_ok(tutti_comm_create(MPI_COMM_WORLD, &config, &comm));
    assert_ok(tutti_alloc(comm, TUTTI_U8, 4 * TT_MIB, &room));
    rec = tutti_comm_recorder(comm);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    assert_ok(tutti_comm_destroy(comm));
    MPI_Finalize();
    return failures;
}
