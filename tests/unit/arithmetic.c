/* The element arithmetic that both backends share. */
#include "unit.h"

#include "../conformance/reference.h"
#include "backend/cpu/loops.h"
#include "kernels/variates.h"

/* The known answers that Philox's authors publish with Random123. */
static void philox_gives_its_published_answers(void **unused)
{
    (void)unused;
    const tt_block zeros = tt_philox(0, 0, 0), ones = tt_philox(UINT64_MAX, UINT64_MAX, UINT64_MAX);
    const tt_block pi = tt_philox(0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88);
    assert_memory_equal(zeros.word, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}),
                        sizeof zeros);
    assert_memory_equal(ones.word, ((uint32_t[]){0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}),
                        sizeof ones);
    assert_memory_equal(pi.word, ((uint32_t[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}),
                        sizeof pi);
}

static void edge_words_give_finite_variates(void **unused)
{
    (void)unused;
    static const uint32_t edges[] = {0, 1, 0x7fffffff, 0x80000000, 0xffffff7f, 0xffffffff};
    for (size_t k = 0; k < (size_t)6 * 6 * 6 * 6; k++) {
        const tt_block block = {
            {edges[k % 6], edges[k / 6 % 6], edges[k / 36 % 6], edges[k / 216]}};
        float single[8];
        double twice[4];
        tt_variate_NORMAL_32(block, single);
        tt_variate_UNIFORM_32(block, single + 4);
        tt_variate_NORMAL_64(block, twice);
        tt_variate_UNIFORM_64(block, twice + 2);
        for (int i = 0; i < 4; i++)
            assert_true(fabsf(single[i]) < 6.8F && single[4 + i] >= 0 && single[4 + i] < 1);
        for (int i = 0; i < 2; i++)
            assert_true(fabs(twice[i]) < 8.6 && twice[2 + i] >= 0 && twice[2 + i] < 1);
    }
}

static uint16_t narrowed(tutti_type type, double value)
{
    uint16_t code = 0;
    tt_loops_pick().chain->store[type](&code, 0, &(float){(float)value}, NULL, 1);
    return code;
}

/* Every code, and the ties and near-ties between each and the next. */
static void small_floats_convert_exactly(void **unused)
{
    (void)unused;
    for (tutti_type type = TUTTI_F8E4M3; type <= TUTTI_BF16; type++)
        for (uint32_t k = 0; k < 1U << 8 * tutti_type_size(type); k++) {
            const uint16_t code = (uint16_t)k, next_code = (uint16_t)(k + 1);
            const double value = load_number(type, &code).re,
                         next = load_number(type, &next_code).re;
            float wide = 0;
            tt_loops_pick().chain->load[type](&wide, &code, 0, 1);
            assert_true(isnan(value) ? isnan(wide)
                                     : wide == value && !signbit(wide) == !signbit(value));
            if (!isfinite(value) || !isfinite(next))
                continue;
            const float tie = (float)((value + next) / 2);
            assert_int_equal(narrowed(type, value), code);
            assert_int_equal(narrowed(type, tie), code % 2 ? next_code : code);
            assert_int_equal(narrowed(type, nextafterf(tie, (float)value)), code);
            assert_int_equal(narrowed(type, nextafterf(tie, (float)next)), next_code);
        }
}

/* The conformance suite runs only this processor's best loops, so the plainest are held to those.
 */
static void every_instruction_set_gives_the_same_bits(void **unused)
{
    (void)unused;
    extern const tt_chain_loops tt_chain_loops_base;
    const tt_chain_loops *sets[] = {tt_loops_pick().chain, &tt_chain_loops_base};
    for (tt_variate variate = 0; variate < TT_VARIATE_COUNT; variate++) {
        tt_block values[2][TT_TILE / 4];
        uint64_t sums[2];
        for (int s = 0; s < 2; s++) {
            sets[s]->blocks[variate](values[s], 1, 2, 3, TT_TILE / 4);
            sums[s] =
                sets[s]
                    ->fold[TT_FOLD_SUM][TUTTI_F32]((tt_partial){0}, values[s], NULL, TT_TILE - 3)
                    .value.u64;
        }
        assert_memory_equal(values[0], values[1], sizeof *values);
        assert_true(variate != TT_VARIATE_NORMAL_32 || sums[0] == sums[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(philox_gives_its_published_answers),
                                       cmocka_unit_test(edge_words_give_finite_variates),
                                       cmocka_unit_test(small_floats_convert_exactly),
                                       cmocka_unit_test(every_instruction_set_gives_the_same_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
