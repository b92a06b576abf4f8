/* Each predefined operation on each type that it takes must give what MPI's own gives. */
#include "support.h"

#include <complex.h>
#include <fenv.h>
#include <math.h>

enum { COUNT = 67 };

/* Small values with zeros and ties among them, so that no result overflows or is rounded. */
static int sample(int i, bool is_signed)
{
    const int value = (i * (rank + 2) + i / 5 + rank) % 3;
    return rank > 3 ? value % 2 : is_signed && i % 2 ? -value : value;
}

static void compare(const void *send, MPI_Datatype type, size_t size, const MPI_Op *ops,
                    size_t count)
{
    char *ours = zeros(COUNT, size), *theirs = zeros(COUNT, size);
    for (const MPI_Op *op = ops; op < ops + count; op++)
        for (int scan = 0; scan < 2; scan++) {
            MPI_Type_get_name(type, doing, &(int){0});
            (void)sprintf(doing + strlen(doing), ", operation %d, scan %d", (int)(op - ops), scan);
            (scan ? MPI_Scan : MPI_Allreduce)(send, ours, COUNT, type, *op, MPI_COMM_WORLD);
            (scan ? PMPI_Scan : PMPI_Allreduce)(send, theirs, COUNT, type, *op, MPI_COMM_WORLD);
            EXPECT(memcmp(ours, theirs, COUNT * size) == 0);
        }
    free(ours);
    free(theirs);
}

#define COMPARE(Type, type, ops, statement)                                                        \
    do {                                                                                           \
        Type *send = zeros(COUNT, sizeof *send);                                                   \
        for (int i = 0; i < COUNT; i++)                                                            \
            statement;                                                                             \
        compare(send, type, sizeof *send, ops, sizeof ops / sizeof(MPI_Op));                       \
        free(send);                                                                                \
    } while (0)
#define SIGNED(Type, type, ops) COMPARE(Type, type, ops, send[i] = (Type)sample(i, true))
#define UNSIGNED(Type, type, ops) COMPARE(Type, type, ops, send[i] = (Type)sample(i, false))
#define LOCATED(Value, type)                                                                       \
    do {                                                                                           \
        typedef struct {                                                                           \
            Value value;                                                                           \
            int index;                                                                             \
        } pair;                                                                                    \
        COMPARE(pair, type, located,                                                               \
                (send[i].value = (Value)sample(i, true), send[i].index = (rank * 3 + i) % 7 - 3)); \
    } while (0)

/* MPI leaves NaN to the implementation, but every rank must get the same answer. */
static void test_nan(void)
{
    double values[] = {NAN, rank ? (double)rank : NAN, INFINITY};
    MPI_Allreduce(MPI_IN_PLACE, values, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    EXPECT(isnan(values[0]) && (isnan(values[1]) || values[1] == ranks - 1) && isinf(values[2]));
}

/* A program may trap on these, so a barrier must not do arithmetic on what a reduce left behind. */
static void test_exception_flags(void)
{
    MPI_Reduce(&(float){5e37F}, &(float){0}, 1, MPI_FLOAT, MPI_MAX, 0, MPI_COMM_WORLD);
    feclearexcept(FE_ALL_EXCEPT);
    for (int k = 0; k < 8; k++)
        MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(!fetestexcept(FE_OVERFLOW | FE_INVALID));
}

void test_reductions(void)
{
    const MPI_Op integer[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                              MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
    const MPI_Op real[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}, sum[] = {MPI_SUM};
    const MPI_Op logical[] = {MPI_LAND, MPI_LOR, MPI_LXOR},
                 bitwise[] = {MPI_BAND, MPI_BOR, MPI_BXOR};
    const MPI_Op located[] = {MPI_MINLOC, MPI_MAXLOC};
    SIGNED(signed char, MPI_SIGNED_CHAR, integer);
    SIGNED(short, MPI_SHORT, integer);
    SIGNED(int, MPI_INT, integer);
    SIGNED(long, MPI_LONG, integer);
    SIGNED(long long, MPI_LONG_LONG, integer);
    SIGNED(int8_t, MPI_INT8_T, integer);
    SIGNED(int64_t, MPI_INT64_T, integer);
    SIGNED(MPI_Aint, MPI_AINT, real);
    UNSIGNED(unsigned char, MPI_UNSIGNED_CHAR, integer);
    UNSIGNED(unsigned short, MPI_UNSIGNED_SHORT, integer);
    UNSIGNED(unsigned, MPI_UNSIGNED, integer);
    UNSIGNED(unsigned long, MPI_UNSIGNED_LONG, integer);
    UNSIGNED(uint64_t, MPI_UINT64_T, integer);
    UNSIGNED(unsigned char, MPI_BYTE, bitwise);
    UNSIGNED(bool, MPI_C_BOOL, logical);
    SIGNED(float, MPI_FLOAT, real);
    SIGNED(double, MPI_DOUBLE, real);
    COMPARE(float complex, MPI_C_FLOAT_COMPLEX, sum, send[i] = (float)sample(i, true) + 2 * I);
    COMPARE(double complex, MPI_C_DOUBLE_COMPLEX, sum, send[i] = (float)sample(i, true) + 3 * I);
    LOCATED(short, MPI_SHORT_INT);
    LOCATED(int, MPI_2INT);
    LOCATED(long, MPI_LONG_INT);
    LOCATED(float, MPI_FLOAT_INT);
    LOCATED(double, MPI_DOUBLE_INT);
    test_nan();
    test_exception_flags();
}
