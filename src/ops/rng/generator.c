/* Making and seeding generators, and saving their state. */
#include "backend/draw.h"
#include "backend/loader.h"
#include "record/recorder.h"

#include <endian.h>

static tutti_status check_seed(const char *function, tutti_rng_kind kind, uint64_t seed)
{
    return tt_rng_is_sobol(kind) && seed != 0
               ? tt_fail(TUTTI_ERR_ARGUMENT, "%s: %s has no seed; give 0", function,
                         tt_rng_name(kind))
               : TUTTI_OK;
}

tutti_status tutti_rng_create(tutti_comm *comm, tutti_rng_kind kind, uint64_t seed, tutti_rng **rng)
{
    const tt_curand *curand = NULL;
    TT_REQUIRE(comm);
    TT_REQUIRE(rng);
    if ((unsigned)kind >= TUTTI_RNG_KIND_COUNT)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "tutti_rng_create: `kind` is %d, which is not a tutti_rng_kind", (int)kind);
    TT_TRY(check_seed(__func__, kind, seed));
    if (kind != TUTTI_RNG_PHILOX)
        TT_TRY(tt_curand_load(kind, &curand));
    tutti_rng *made = malloc(sizeof *made);
    if (!made)
        return tt_out_of_memory("a generator");
    const bool by_rank = kind != TUTTI_RNG_PHILOX && !tt_rng_is_sobol(kind);
    *made = (tutti_rng){.kind = kind,
                        .seed = seed,
                        .holders = 1,
                        .recorder = comm->session->recorder,
                        .rank = by_rank ? comm->rank : 0,
                        .ranks = by_rank ? comm->size : 1,
                        .dimensions = 1};
    *rng = made;
    return TUTTI_OK;
}

tutti_status tutti_rng_create_sobol(tutti_comm *comm, tutti_rng_kind kind, int dimensions,
                                    tutti_rng **rng)
{
    enum { MOST_DIMENSIONS = 20000 };
    TT_REQUIRE(comm);
    TT_REQUIRE(rng);
    if (!tt_rng_is_sobol(kind))
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `kind` is %s", __func__, tt_rng_name(kind));
    if (dimensions < 1 || dimensions > MOST_DIMENSIONS)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `dimensions` is %d; it must be 1 to %d", __func__,
                       dimensions, MOST_DIMENSIONS);
    TT_TRY(tutti_rng_create(comm, kind, 0, rng));
    (*rng)->dimensions = dimensions;
    return TUTTI_OK;
}

static tutti_status require_idle(const char *function, const tutti_rng *rng)
{
    if (!rng)
        return tt_fail(TUTTI_ERR_ARGUMENT, "%s: `rng` is NULL", function);
    if (rng->pending)
        return tt_fail(TUTTI_ERR_STATE,
                       "%s: the open group or recording has a fill of this generator; end it first",
                       function);
    return TUTTI_OK;
}

tutti_status tutti_rng_seed(tutti_rng *rng, uint64_t seed)
{
    TT_TRY(require_idle(__func__, rng));
    TT_TRY(check_seed(__func__, rng->kind, seed));
    rng->seed = seed;
    rng->draw = 0;
    tt_rng_move(rng, (tt_position){0});
    return TUTTI_OK;
}

void tutti_rng_destroy(tutti_rng *rng)
{
    if (rng)
        tt_rng_release(rng);
}

/* A saved state is these little-endian 64-bit words. Every format keeps the first two and the last.
 */
enum {
    MAGIC,
    FORMAT,
    KIND,
    SEED,
    DRAW,
    RANK,
    RANKS,
    DIMENSIONS,
    OFFSET,
    TURNS,
    WIDTH,
    CHECKSUM = 15,
    WORDS
};
enum { PRESENT_FORMAT = 1 };
static const uint64_t magic = 0x474e526974747554U; /* "TuttiRNG" */

/* FNV-1a, which unlike the library's own hash can never change. */
static uint64_t checksum_of(const tutti_rng_state *state)
{
    uint64_t sum = 0xcbf29ce484222325U;
    for (size_t k = 0; k < CHECKSUM * sizeof sum; k++)
        sum = (sum ^ state->bytes[k]) * 0x100000001b3U;
    return sum;
}

static void put_word(tutti_rng_state *state, size_t place, uint64_t word)
{
    word = htole64(word);
    memcpy(state->bytes + place * sizeof word, &word, sizeof word);
}

static uint64_t word_of(const tutti_rng_state *state, size_t place)
{
    uint64_t word = 0;
    memcpy(&word, state->bytes + place * sizeof word, sizeof word);
    return le64toh(word);
}

tutti_status tutti_rng_save(tutti_rng *rng, tutti_rng_state *state)
{
    TT_TRY(require_idle(__func__, rng));
    TT_REQUIRE(state);
    tt_draw_settle(rng);
    const uint64_t words[WORDS] = {[MAGIC] = magic,
                                   [FORMAT] = PRESENT_FORMAT,
                                   [KIND] = rng->kind,
                                   [SEED] = rng->seed,
                                   [DRAW] = rng->draw,
                                   [RANK] = (uint64_t)rng->rank,
                                   [RANKS] = (uint64_t)rng->ranks,
                                   [DIMENSIONS] = (uint64_t)rng->dimensions,
                                   [OFFSET] = rng->position.offset,
                                   [TURNS] = rng->position.turns,
                                   [WIDTH] = rng->position.width};
    for (size_t place = 0; place < CHECKSUM; place++)
        put_word(state, place, words[place]);
    put_word(state, CHECKSUM, checksum_of(state));
    return TUTTI_OK;
}

static tutti_status check_state(const tutti_rng *rng, const tutti_rng_state *state)
{
    if (word_of(state, MAGIC) != magic)
        return tt_fail(TUTTI_ERR_ARGUMENT, "it is not from tutti_rng_save");
    if (word_of(state, CHECKSUM) != checksum_of(state))
        return tt_fail(TUTTI_ERR_ARGUMENT, "it is damaged");
    if (word_of(state, FORMAT) != PRESENT_FORMAT)
        return tt_fail(TUTTI_ERR_UNSUPPORTED, "it has format %llu, from a later release of Tutti",
                       (unsigned long long)word_of(state, FORMAT));
    if (word_of(state, KIND) != rng->kind)
        return tt_fail(TUTTI_ERR_ARGUMENT, "it is of %s, and the generator is %s",
                       tt_rng_name((tutti_rng_kind)word_of(state, KIND)), tt_rng_name(rng->kind));
    if (word_of(state, DIMENSIONS) != (uint64_t)rng->dimensions)
        return tt_fail(TUTTI_ERR_ARGUMENT, "it has %d dimensions, and the generator has %d",
                       (int)word_of(state, DIMENSIONS), rng->dimensions);
    if (word_of(state, RANK) != (uint64_t)rng->rank ||
        word_of(state, RANKS) != (uint64_t)rng->ranks)
        return tt_fail(TUTTI_ERR_ARGUMENT,
                       "it is from rank %d of %d, this is rank %d of %d, and %s has a sequence for "
                       "each rank",
                       (int)word_of(state, RANK), (int)word_of(state, RANKS), rng->rank, rng->ranks,
                       tt_rng_name(rng->kind));
    return TUTTI_OK;
}

tutti_status tutti_rng_restore(tutti_rng *rng, const tutti_rng_state *state)
{
    TT_TRY(require_idle(__func__, rng));
    TT_REQUIRE(state);
    const tutti_status status = check_state(rng, state);
    if (status != TUTTI_OK)
        return tt_fail(status, "%s: the state does not fit: %s", __func__, tutti_last_error());
    rng->seed = word_of(state, SEED);
    rng->draw = word_of(state, DRAW);
    tt_rng_move(rng, (tt_position){word_of(state, OFFSET), word_of(state, TURNS),
                                   word_of(state, WIDTH), false});
    return TUTTI_OK;
}
