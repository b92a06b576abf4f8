/* The rules of docs/threads.md. All threads start each piece of work at the same moment. */
#include <tutti.h>

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, ROUNDS = 3, REPLAYS = 20 };

#define MUST(condition) ((condition) ? (void)0 : give_up(__LINE__, #condition))
#define DO(call) MUST((call) == TUTTI_OK)

static pthread_barrier_t together;
static tutti_tracker tracker;
static MPI_Comm channels[THREADS];
static tutti_comm *comms[THREADS];
static const char *folder;

static void give_up(int line, const char *text)
{
    (void)fprintf(stderr, "threads.c:%d: not true: %s (%s)\n", line, text, tutti_last_error());
    abort();
}

static void meet(void)
{
    (void)pthread_barrier_wait(&together);
}

static void keep_own_message(int me)
{
    char words[32];
    tutti_view view;
    (void)snprintf(words, sizeof words, "`count` is %d,", -1 - me);
    MUST(tutti_alloc(comms[me], TUTTI_F32, -1 - me, &view) == TUTTI_ERR_ARGUMENT);
    const char *message = tutti_last_error();
    meet();
    MUST(strstr(message, words));
}

/* A constant's transform is `length` times it at frequency 0, and 0 elsewhere. Every thread plans
 * at once, and compiles the same kernels into one cache. */
static void transform_and_reduce(int me, int64_t length)
{
    tutti_comm *comm = comms[me];
    tutti_recorder *queue = tutti_comm_recorder(comm);
    const int size = tutti_comm_size(comm);
    tutti_program *program = NULL;
    tutti_view z, total;
    double level = 0, sum = 0;
    DO(tutti_alloc(comm, TUTTI_C128, length, &z));
    DO(tutti_alloc(comm, TUTTI_F64, 1, &total));
    meet();
    DO(tutti_record_begin(queue));
    DO(tutti_zip(queue, "z = level", TUTTI_VIEW(z), TUTTI_PARAM(level)));
    DO(tutti_fft(queue, z, z, TUTTI_AXIS(0), TUTTI_FFT_FORWARD));
    DO(tutti_zip(queue, "total = sum(abs(z) * (1 + index))", TUTTI_VIEW(z), TUTTI_VIEW(total)));
    DO(tutti_record_end(queue, &program));
    meet();
    for (int replay = 1; replay <= REPLAYS; replay++) {
        level = 100 * me + replay;
        DO(TUTTI_SET(program, level));
        DO(tutti_group_begin(queue, &tracker));
        DO(tutti_replay(program));
        DO(tutti_allreduce(queue, comm, total, total, TUTTI_SUM));
        DO(tutti_group_end(queue));
        DO(tutti_download(queue, total, &sum));
        DO(tutti_wait(queue));
        MUST(fabs(sum / (level * (double)length * size) - 1) < 1e-9);
        const tutti_tracker counts = tutti_tracker_read(&tracker);
        MUST(counts.ends <= counts.begins);
        if (replay == 1 + me)
            DO(tutti_write_flight_record(comms[(me + 1) % THREADS], folder));
    }
    meet();
    DO(tutti_program_destroy(program));
}

static void *work(void *channel)
{
    const int me = (int)((MPI_Comm *)channel - channels);
    MUST(!*tutti_last_error());
    for (int round = 0; round < ROUNDS; round++) {
        meet();
        DO(tutti_comm_create(channels[me], NULL, &comms[me]));
        keep_own_message(me);
        transform_and_reduce(me, 60 + 4 * round * (1 + me));
        /* The next thread takes over, and a barrier orders the two. */
        tutti_comm *inherited = comms[(me + 1) % THREADS];
        meet();
        DO(tutti_barrier(tutti_comm_recorder(inherited), inherited));
        DO(tutti_comm_destroy(inherited));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    int provided = 0;
    MUST(argc == 2);
    folder = argv[1];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided != MPI_THREAD_MULTIPLE) {
        puts("skipped: this MPI has no MPI_THREAD_MULTIPLE");
        MPI_Finalize();
        return 77;
    }
    MUST(pthread_barrier_init(&together, NULL, THREADS) == 0);
    for (int t = 0; t < THREADS; t++)
        MPI_Comm_dup(MPI_COMM_WORLD, &channels[t]);
    for (int t = 0; t < THREADS; t++)
        MUST(pthread_create(&threads[t], NULL, work, &channels[t]) == 0);
    for (int t = 0; t < THREADS; t++)
        MUST(pthread_join(threads[t], NULL) == 0);
    for (int t = 0; t < THREADS; t++)
        MPI_Comm_free(&channels[t]);
    const tutti_tracker counts = tutti_tracker_read(&tracker);
    MUST(counts.begins == (uint64_t)THREADS * ROUNDS * REPLAYS && counts.ends == counts.begins);
    MUST(!*tutti_last_error());
    MPI_Finalize();
    return 0;
}
