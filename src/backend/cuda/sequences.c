#include "backend/sequences.h"

#include "backend/module.h"

#include <curand.h>

static void close_sequence(void *sequence)
{
    (void)curandDestroyGenerator(sequence);
}

static int open_sequence(tutti_rng_kind kind, bool on_device, uint64_t seed, int dimensions,
                         void **sequence)
{
    static const curandRngType_t types[TUTTI_RNG_KIND_COUNT] = {
        [TUTTI_RNG_XORWOW] = CURAND_RNG_PSEUDO_XORWOW,
        [TUTTI_RNG_MRG32K3A] = CURAND_RNG_PSEUDO_MRG32K3A,
        [TUTTI_RNG_MTGP32] = CURAND_RNG_PSEUDO_MTGP32,
        [TUTTI_RNG_SOBOL32] = CURAND_RNG_QUASI_SOBOL32,
        [TUTTI_RNG_SCRAMBLED_SOBOL32] = CURAND_RNG_QUASI_SCRAMBLED_SOBOL32,
        [TUTTI_RNG_SOBOL64] = CURAND_RNG_QUASI_SOBOL64,
        [TUTTI_RNG_SCRAMBLED_SOBOL64] = CURAND_RNG_QUASI_SCRAMBLED_SOBOL64};
    curandGenerator_t made = NULL;
    curandStatus_t status =
        (on_device ? curandCreateGenerator : curandCreateGeneratorHost)(&made, types[kind]);
    if (status != CURAND_STATUS_SUCCESS)
        return (int)status;
    status = tt_rng_is_sobol(kind)
                 ? curandSetQuasiRandomGeneratorDimensions(made, (unsigned)dimensions)
                 : curandSetPseudoRandomGeneratorSeed(made, seed);
    if (status == CURAND_STATUS_SUCCESS)
        *sequence = made;
    else
        close_sequence(made);
    return (int)status;
}

static int seek(void *sequence, uint64_t offset)
{
    return (int)curandSetGeneratorOffset(sequence, offset);
}

static int generate(void *sequence, void *stream, tt_variate variate, double mean, double deviation,
                    void *out, int64_t values)
{
    const size_t count = (size_t)values;
    const curandStatus_t status =
        stream ? curandSetStream(sequence, stream) : CURAND_STATUS_SUCCESS;
    if (status != CURAND_STATUS_SUCCESS)
        return (int)status;
    switch (variate) {
    case TT_VARIATE_WORD_32: return (int)curandGenerate(sequence, out, count);
    case TT_VARIATE_WORD_64: return (int)curandGenerateLongLong(sequence, out, count);
    case TT_VARIATE_UNIFORM_32:
    case TT_VARIATE_POSITIVE_32: return (int)curandGenerateUniform(sequence, out, count);
    case TT_VARIATE_NORMAL_32:
        return (int)curandGenerateNormal(sequence, out, count, (float)mean, (float)deviation);
    case TT_VARIATE_NORMAL_64:
        return (int)curandGenerateNormalDouble(sequence, out, count, mean, deviation);
    default: return (int)curandGenerateUniformDouble(sequence, out, count);
    }
}

__attribute__((visibility("default"))) extern const tt_curand tutti_curand;
const tt_curand tutti_curand = {TT_MODULE_VERSION, open_sequence, seek, generate, close_sequence};
