/* usage: mpirun -n N soak COLLECTIVES ROUNDS
 * Makes that many small collectives, and then that many rounds of creating, recording and
 * destroying. No value may be wrong, and in the second half of each, nothing may grow. */
#include "mix.h"

#include <dirent.h>
#include <malloc.h>
#include <stdlib.h>

enum { ROOM = 1 << 15, SIZE_BITS = 8, LAPS = 12, WARM_LAPS = 6 };

enum { HEAP, RESIDENT, MAPPINGS, DESCRIPTORS, THREADS, GPU_MEMORY, GAUGES };

/* MPI and NCCL pool what waits for a late rank, and staging pages become resident when first used,
 * so host memory rises in rare steps, whatever the length of the run. A leak adds to the heap in
 * every lap, and so may not hide in that slack. */
static const struct {
    const char *name;
    int64_t slack;
} gauges[GAUGES] = {[HEAP] = {"heap bytes", 8 << 20}, [RESIDENT] = {"resident bytes", 8 << 20},
                    [MAPPINGS] = {"mappings", 2},     [DESCRIPTORS] = {"descriptors", 0},
                    [THREADS] = {"threads", 0},       [GPU_MEMORY] = {"GPU bytes", 0}};

typedef struct {
    int64_t of[GAUGES];
} usage;

static int64_t entries_in(const char *path)
{
    int64_t count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        FAIL("cannot list %s", path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static int64_t gpu_bytes(void)
{
    size_t unused = 0, all = 0;
    int (*get_info)(size_t *, size_t *) = NULL;
    if (!on_gpu())
        return 0;
    find_function("libcuda.so.1", "cuMemGetInfo_v2", &get_info);
    assert_int_equal(get_info(&unused, &all), 0);
    return (int64_t)(all - unused);
}

/* The GPU's figure is of all its users, so no rank goes on until all have read it. */
static usage measure(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const struct mallinfo2 heap = mallinfo2();
    const usage now = {{[HEAP] = (int64_t)(heap.uordblks + heap.hblkhd),
                        [RESIDENT] = resident_bytes(),
                        [MAPPINGS] = entries_in("/proc/self/map_files"),
                        [DESCRIPTORS] = entries_in("/proc/self/fd"),
                        [THREADS] = entries_in("/proc/self/task"),
                        [GPU_MEMORY] = gpu_bytes()}};
    MPI_Barrier(MPI_COMM_WORLD);
    return now;
}

static bool is_within(int64_t growth, int64_t slack, const char *what)
{
    MPI_Allreduce(MPI_IN_PLACE, &growth, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%10lld %s%s\n", (long long)growth, what, growth > slack ? ": TOO MUCH" : "");
    return growth <= slack;
}

static void print_laps(const usage after[LAPS], int gauge)
{
    printf("Rank 0's new %s, lap by lap:", gauges[gauge].name);
    for (int lap = 1; lap < LAPS; lap++)
        printf(" %lld", (long long)(after[lap].of[gauge] - after[lap - 1].of[gauge]));
    printf("\n");
}

/* `step` returns how many of the `total` it has done. */
static bool soak(const char *what, int64_t total, int (*step)(mix *), mix *m)
{
    usage after[LAPS];
    int64_t done = 0, least = INT64_MAX;
    if (total == 0)
        return true;
    for (int lap = 0; lap < LAPS; lap++) {
        while (done < total * (lap + 1) / LAPS)
            done += step(m);
        after[lap] = measure();
        if (lap >= WARM_LAPS && after[lap].of[HEAP] - after[lap - 1].of[HEAP] < least)
            least = after[lap].of[HEAP] - after[lap - 1].of[HEAP];
    }
    if (rank == 0) {
        printf("%lld %s were right.\n", (long long)done, what);
        print_laps(after, HEAP);
        print_laps(after, RESIDENT);
        print_laps(after, GPU_MEMORY);
        printf("The most that a rank grew in the second half:\n");
    }
    bool steady = is_within(least, 0, "heap bytes in its best lap");
    for (int g = 0; g < GAUGES; g++)
        steady &= is_within(after[LAPS - 1].of[g] - after[WARM_LAPS - 1].of[g], gauges[g].slack,
                            gauges[g].name);
    return steady;
}

static int one_batch(mix *m)
{
    const mode how = choose(&m->seed, 8) ? ALONE : GROUPED;
    mix_prepare(m);
    begin(how);
    mix_issue(m);
    end(how);
    mix_check(m);
    return m->calls;
}

/* Records noise, its transform and their energies, whose ratio is the length. */
static void record_spectrum(tutti_comm *comm, tutti_rng *rng, int length, tutti_view energies)
{
    tutti_recorder *queue = tutti_comm_recorder(comm);
    const tutti_view x = tutti_temp(queue, TUTTI_C128, length),
                     y = tutti_temp(queue, TUTTI_C128, length);
    const tutti_view before = tutti_view_slice(energies, 0, 0, 1),
                     after = tutti_view_slice(energies, 0, 1, 1);
    const tutti_range mine = tutti_split(comm, (int64_t)length * tutti_comm_size(comm));
    tutti_rng_normal(queue, rng, tutti_by_range(mine), 0, 1, x);
    tutti_fft(queue, x, y, TUTTI_AXIS(0), TUTTI_FFT_FORWARD);
    tutti_zip(queue, "before = sum(abs(x) * abs(x)); after = sum(abs(y) * abs(y))", V(x), V(y),
              V(before), V(after));
    tutti_allreduce(queue, comm, energies, energies, TUTTI_SUM);
}

/* Every other round leaves its memory for the communicator to free. */
static int one_round(mix *lasting)
{
    enum { LENGTH = 64 };
    static bool frees;
    mix m = *lasting;
    tutti_comm *parent = NULL;
    tutti_rng *rng = NULL;
    tutti_program *program = NULL;
    tutti_view energies;
    double energy[2];
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &parent));
    OK(tutti_comm_split(parent, 0, -rank, &m.comm));
    OK(tutti_rng_create(parent, TUTTI_RNG_PHILOX, m.seed, &rng));
    OK(tutti_alloc(parent, TUTTI_U32, ROOM, &m.send[0]));
    OK(tutti_alloc(parent, TUTTI_U32, ROOM, &m.recv[0]));
    OK(tutti_alloc_host(parent, TUTTI_F64, 2, &energies));
    tutti_recorder *queue = tutti_comm_recorder(parent);

    mix_prepare(&m);
    OK(tutti_record_begin(queue));
    record_spectrum(parent, rng, LENGTH, energies);
    mix_issue(&m);
    OK(tutti_record_end(queue, &program));
    OK(tutti_replay(program));
    OK(tutti_replay(program));
    OK(tutti_download(queue, energies, energy));
    mix_check(&m);
    CLOSE(energy[1] / energy[0], LENGTH, 1e-9);

    OK(tutti_program_destroy(program));
    tutti_rng_destroy(rng);
    frees = !frees;
    for (int k = 0; frees && k < 3; k++)
        OK(tutti_free(parent, (tutti_view[]){m.send[0], m.recv[0], energies}[k]));
    OK(tutti_comm_destroy(m.comm));
    OK(tutti_comm_destroy(parent));
    lasting->seed = m.seed;
    return 1;
}

static int64_t count_from(const char *text)
{
    char *rest = NULL;
    const int64_t count = strtoll(text, &rest, 10);
    return *rest || rest == text ? -1 : count;
}

int main(int argc, char **argv)
{
    if (argc != 3 || count_from(argv[1]) < 0 || count_from(argv[2]) < 0) {
        (void)fprintf(stderr, "usage: soak COLLECTIVES ROUNDS\n");
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    OK(tutti_comm_create(MPI_COMM_WORLD, NULL, &world));
    rec = tutti_comm_recorder(world);
    mix m = {.comm = world, .host = host_array(ROOM, sizeof(uint32_t)), .size_bits = SIZE_BITS};
    for (memory_kind kind = TUTTI_MEMORY; kind <= PLAIN_MEMORY; kind++) {
        m.send[kind] = allocate(kind, TUTTI_U32, ROOM);
        m.recv[kind] = allocate(kind, TUTTI_U32, ROOM);
    }
    bool steady = soak("collectives", count_from(argv[1]), one_batch, &m);
    steady &= soak("rounds", count_from(argv[2]), one_round, &m);
    release_all();
    OK(tutti_comm_destroy(world));
    MPI_Finalize();
    return !steady;
}
