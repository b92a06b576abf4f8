/* One source for C11, C++17 and CUDA, which uses the headers' macros and checks what they make. */
#include <tutti.h>

#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#include <complex>
typedef std::complex<float> complex_f32;
typedef std::complex<double> complex_f64;
#else
typedef float _Complex complex_f32;
typedef double _Complex complex_f64;
#endif

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == TUTTI_OK)
#define EXPECT_TYPE(c_type, wanted)                                                                \
    do {                                                                                           \
        const c_type value[1] = {0};                                                               \
        EXPECT(TUTTI_TYPE_OF(value[0]) == (wanted) && sizeof value == tutti_type_size(wanted));    \
    } while (0)

typedef struct {
    double mass;
    int32_t charge;
} particle;

#ifdef __CUDACC__
/* Views and the located types are plain data in a kernel too. */
__global__ void first_of(tutti_view view, tutti_f32_loc *first)
{
    *first = {*static_cast<const float *>(view.data), int32_t(view.axis[0].offset)};
}
#endif

static void expect(int holds, const char *condition, int line)
{
    if (holds)
        return;
    (void)fprintf(stderr, "line %d: not %s (%s)\n", line, condition, tutti_last_error());
    exit(1);
}

static void types(void)
{
    EXPECT_TYPE(int8_t, TUTTI_I8);
    EXPECT_TYPE(uint8_t, TUTTI_U8);
    EXPECT_TYPE(int16_t, TUTTI_I16);
    EXPECT_TYPE(uint16_t, TUTTI_U16);
    EXPECT_TYPE(int32_t, TUTTI_I32);
    EXPECT_TYPE(uint32_t, TUTTI_U32);
    EXPECT_TYPE(int64_t, TUTTI_I64);
    EXPECT_TYPE(uint64_t, TUTTI_U64);
    EXPECT_TYPE(long long, TUTTI_I64);
    EXPECT_TYPE(unsigned long long, TUTTI_U64);
    EXPECT_TYPE(float, TUTTI_F32);
    EXPECT_TYPE(double, TUTTI_F64);
    EXPECT_TYPE(complex_f32, TUTTI_C64);
    EXPECT_TYPE(complex_f64, TUTTI_C128);
}

static void program(tutti_comm *comm, tutti_recorder *rec)
{
    particle cloud[] = {{1.5, 2}, {2.5, -1}};
    double sum = 0, scale = 1;
    const tutti_view total = TUTTI_ARRAY(&sum, 1), mass = TUTTI_FIELD(cloud, mass, 2);
    tutti_program *step = NULL;
    OK(tutti_record_begin(rec));
    OK(tutti_zip(rec, "total = sum(scale * p.mass * p.charge)", TUTTI_VIEW(total),
                 TUTTI_PARAM(scale),
                 TUTTI_BUNDLE("p", TUTTI_VIEW(mass), TUTTI_MEMBER(cloud, charge, 2))));
    OK(tutti_allreduce(rec, comm, total, total, TUTTI_SUM));
    OK(tutti_record_end(rec, &step));
    scale = 6;
    OK(TUTTI_SET(step, scale));
    OK(tutti_replay(step));
    OK(tutti_wait(rec));
    EXPECT(sum == 3 * tutti_comm_size(comm));
    OK(tutti_program_destroy(step));
}

static tutti_status shift_along(const tutti_invocation *call)
{
    double *second = (double *)call->views[1].data;
    *(double *)call->views[2].data = *second;
    *second = *(const double *)call->views[0].data;
    return TUTTI_OK;
}

static void guard_and_user_op(tutti_recorder *rec)
{
    double x[] = {1, 2, 3};
    const tutti_view a = TUTTI_ARRAY(x, 1), b = TUTTI_ARRAY(x + 1, 1), c = TUTTI_ARRAY(x + 2, 1);
    const tutti_user_op op = {"shift along", shift_along, NULL, NULL, 0};
    tutti_tracker tracker = {0, 0};
    {
        TUTTI_GROUP(guard, rec, &tracker);
        OK(tutti_user(rec, &op, TUTTI_READS(a), TUTTI_UPDATES(b), TUTTI_WRITES(c)));
        EXPECT(tutti_group_depth(rec) == 1);
    }
    OK(tutti_wait(rec));
    EXPECT(tutti_tracker_read(&tracker).ends == 1 && x[1] == 1 && x[2] == 2);
}

static void reductions(tutti_comm *comm, tutti_recorder *rec)
{
    const tutti_reduction all[] = {TUTTI_SUM,    TUTTI_PROD,   TUTTI_MIN,      TUTTI_MAX,
                                   TUTTI_AVG,    TUTTI_AND,    TUTTI_OR,       TUTTI_XOR,
                                   TUTTI_MINLOC, TUTTI_MAXLOC, TUTTI_EXACT_SUM};
    for (size_t k = 1; k < sizeof all / sizeof *all; k++)
        EXPECT(all[k].kind > all[k - 1].kind);
    tutti_i32_loc mine = {-tutti_comm_rank(comm), tutti_comm_rank(comm)};
    const tutti_view least = tutti_view_array(&mine, TUTTI_I32_LOC, 1);
    OK(tutti_allreduce(rec, comm, least, least, TUTTI_MINLOC));
    OK(tutti_send(rec, comm, least, TUTTI_NOBODY));
    OK(tutti_wait(rec));
    EXPECT(mine.index == tutti_comm_size(comm) - 1);
}

static void transform_and_call_site(tutti_recorder *rec)
{
    complex_f64 line[] = {1, 1, 1, 1};
    const complex_f64 four = 4;
    const tutti_view x = TUTTI_ARRAY(line, 4);
    OK(tutti_fft(rec, x, x, TUTTI_AXIS(0), TUTTI_FFT_FORWARD));
    OK(tutti_wait(rec));
    EXPECT(line[0] == four);
    EXPECT(tutti_copy(rec, x, TUTTI_ARRAY(line, 3)) == TUTTI_ERR_ARGUMENT);
    EXPECT(strstr(tutti_last_error(), "headers.c:") != NULL);
}

int main(int argc, char **argv)
{
    tutti_config config = TUTTI_CONFIG_INIT;
    tutti_comm *comm = NULL;
    config.backend = TUTTI_BACKEND_CPU; /* so that the arrays can be on the stack */
    MPI_Init(&argc, &argv);
    OK(tutti_comm_create(MPI_COMM_WORLD, &config, &comm));
    tutti_recorder *rec = tutti_comm_recorder(comm);
    types();
    program(comm, rec);
    guard_and_user_op(rec);
    reductions(comm, rec);
    transform_and_call_site(rec);
    printf("headers %d.%d.%d, library %s\n", TUTTI_VERSION_MAJOR, TUTTI_VERSION_MINOR,
           TUTTI_VERSION_PATCH, tutti_comm_capabilities(comm)->tutti_version);
    OK(tutti_comm_destroy(comm));
    return MPI_Finalize();
}
