/* What legal programs do around their collectives. */
#include "support.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static void expect_sum(MPI_Comm comm, int salt)
{
    int size = 0, own = 0, sum = 0;
    MPI_Comm_size(comm, &size);
    MPI_Comm_rank(comm, &own);
    MPI_Allreduce(&(int){own + salt}, &sum, 1, MPI_INT, MPI_SUM, comm);
    EXPECT(sum == size * salt + size * (size - 1) / 2);
    MPI_Bcast(&own, 1, MPI_INT, size - 1, comm);
    EXPECT(own == size - 1);
}

static int copies, deletions;

static int count_copy(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *copied)
{
    (void)comm, (void)key, (void)extra;
    *(void **)copy = value;
    *copied = true;
    copies++;
    return MPI_SUCCESS;
}

static int reduce_on_deletion(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key, (void)value, (void)extra;
    expect_sum(comm == MPI_COMM_SELF ? MPI_COMM_WORLD : comm, 5);
    deletions++;
    return MPI_SUCCESS;
}

/* Callbacks run as often as the program asks, and may use the communicator that is being freed. */
static void test_attributes(void)
{
    MPI_Comm first = MPI_COMM_NULL, second = MPI_COMM_NULL;
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(count_copy, reduce_on_deletion, &key, NULL);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &first);
    MPI_Comm_set_attr(first, key, NULL);
    expect_sum(first, 1);
    MPI_Comm_dup(first, &second);
    expect_sum(second, 2);
    MPI_Comm_free(&first);
    expect_sum(second, 3);
    MPI_Comm_free(&second);
    MPI_Comm_free_keyval(&key);
    EXPECT(copies == 1 && deletions == 2);
    copies = deletions = 0;
}

static int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    EXPECT(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

void test_communicators(void)
{
    enum { LIVE = 20 };
    MPI_Comm comm[LIVE];
    test_attributes();
    /* MPI reuses the handle of a freed communicator for one with other ranks. */
    int descriptors = 0;
    for (int round = 0; round < 100; round++) {
        MPI_Comm_split(MPI_COMM_WORLD, round % 2 && rank == 0, rank, comm);
        expect_sum(comm[0], round);
        MPI_Comm_free(comm);
        descriptors = round == 10 ? open_descriptors() : descriptors;
    }
    EXPECT(open_descriptors() <= descriptors + 2 * ranks); /* MPI connects ranks on demand */

    /* Garbage collectors free them in any order, and some are never freed. */
    for (int k = 0; k < LIVE; k++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm[k]);
        expect_sum(comm[k], k);
    }
    char *block = zeros(1 << 22, 1);
    for (int round = 0; round < 17; round++) {
        block[round] = (char)(rank + 1);
        MPI_Bcast(block, 1 << 22, MPI_CHAR, 0, comm[LIVE - 1]);
        EXPECT(block[round] == 1);
    }
    free(block);
    for (int k = 0; k < LIVE - 1; k++)
        MPI_Comm_free(&comm[rank % 2 ? k : LIVE - 2 - k]);
    expect_sum(comm[LIVE - 1], 7);
}

/* Rank 0 is one group, and the rest are the other. */
void test_two_groups(bool gpu)
{
    MPI_Comm own = MPI_COMM_NULL, both = MPI_COMM_NULL;
    if (ranks < 2)
        return;
    const size_t bytes = 4 * (size_t)ranks * sizeof(int);
    int *host = zeros(bytes, 1);
    host[0] = rank + 1;
    int *data = gpu ? gpu_copy_of(host, bytes) : host;
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &own);
    MPI_Intercomm_create(own, 0, MPI_COMM_WORLD, rank ? 0 : 1, 0, &both);
    MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, both);
    const int root = rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(rank == 1 ? data : data + 2, 1, MPI_INT, root, both);
    MPI_Gather(data, 1, MPI_INT, data + 3, 1, MPI_INT, rank ? 0 : MPI_ROOT, both);
    MPI_Barrier(both);
    if (gpu)
        gpu_bring_back(host, data, bytes);
    EXPECT(host[1] == (rank ? 1 : ranks * (ranks + 1) / 2 - 1) && host[2] == (rank ? 0 : 2));
    for (int r = 1; r < ranks; r++)
        EXPECT(host[2 + r] == (rank ? 0 : r + 1));
    MPI_Comm_free(&both);
    MPI_Comm_free(&own);
    free(host);
}

/* Rank 1 reaches the collective only once rank 0, which is inside it, has received its message. A
 * wildcard receive and a non-blocking collective are pending throughout. */
void test_progress(void)
{
    enum { BYTES = 1 << 22 };
    MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Comm fresh = MPI_COMM_NULL;
    char *message = zeros(BYTES, 1);
    int token = -1, total = 1;
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    MPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, fresh, &requests[0]);
    MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, fresh, &requests[1]);
    for (int round = 1; round <= 2 && ranks > 1; round++) {
        message[BYTES - 1] = (char)(rank * round);
        if (rank == 0)
            MPI_Irecv(message, BYTES, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[2]);
        if (rank == 1)
            MPI_Ssend(message, BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
        expect_sum(fresh, round);
        MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
        EXPECT(rank > 1 || message[BYTES - 1] == round);
    }
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 9, fresh);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
    EXPECT(token == (rank + ranks - 1) % ranks && total == ranks);
    MPI_Comm_free(&fresh);
    free(message);
}

static void *work_on_own_communicators(void *parent)
{
    for (int round = 0; round < 3; round++) {
        MPI_Comm child = MPI_COMM_NULL;
        MPI_Comm_dup(*(MPI_Comm *)parent, &child);
        for (int k = 0; k < 20; k++)
            expect_sum(k % 2 ? child : *(MPI_Comm *)parent, k);
        MPI_Comm_free(&child);
    }
    return NULL;
}

void test_threads(void)
{
    enum { THREADS = 3 };
    pthread_t threads[THREADS];
    MPI_Comm parents[THREADS];
    for (int t = 0; t < THREADS; t++)
        MPI_Comm_dup(MPI_COMM_WORLD, &parents[t]);
    for (int t = 0; t < THREADS; t++)
        EXPECT(pthread_create(&threads[t], NULL, work_on_own_communicators,
                              &parents[(t + rank) % THREADS]) == 0);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    for (int t = 0; t < THREADS; t++)
        MPI_Comm_free(&parents[t]);
}

/* A root's source may be a file that is mapped for reading. */
static void test_read_only_root(void)
{
    const int block = 1 << 18;
    const size_t bytes = (size_t)block * (size_t)ranks;
    char *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(data != MAP_FAILED);
    memset(data, rank + 1, bytes);
    EXPECT(rank || mprotect(data, bytes, PROT_READ) == 0);
    MPI_Scatter(data, block, MPI_CHAR, rank ? data : MPI_IN_PLACE, block, MPI_CHAR, 0,
                MPI_COMM_WORLD);
    EXPECT(data[block - 1] == 1);
    MPI_Bcast(data, (int)bytes, MPI_CHAR, 0, MPI_COMM_WORLD);
    EXPECT(data[bytes - 1] == 1);
    munmap(data, bytes);
}

/* The blocks that are sent lie between those that are received. */
static void test_interleaved_blocks(void)
{
    int *data = zeros(2 * (size_t)ranks + 1, sizeof *data),
        *ones = zeros((size_t)ranks, sizeof(int));
    int *places = zeros((size_t)ranks, sizeof *places);
    for (int r = 0; r < ranks; r++) {
        places[r] = 2 * r;
        ones[r] = 1;
        data[places[r]] = 100 * rank + r;
    }
    MPI_Alltoallv(data, ones, places, MPI_INT, data + 1, ones, places, MPI_INT, MPI_COMM_WORLD);
    for (int r = 0; r < ranks; r++)
        EXPECT(data[places[r]] == 100 * rank + r && data[places[r] + 1] == 100 * r + rank);
    free(data);
    free(ones);
    free(places);
}

void test_odd_buffers(void)
{
    _Alignas(8) char bytes[2 * sizeof(double)];
    double value = rank + 1;
    memcpy(bytes + rank % 2, &value, sizeof value);
    MPI_Allreduce(MPI_IN_PLACE, bytes + rank % 2, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    memcpy(&value, bytes + rank % 2, sizeof value);
    EXPECT(value == ranks);

    /* One rank packs by hand what the others receive typed. */
    int position = 0;
    MPI_Pack(&(double){2.5}, 1, MPI_DOUBLE, bytes, sizeof bytes, &position, MPI_COMM_WORLD);
    MPI_Bcast(rank ? (void *)&value : bytes, rank ? 1 : position, rank ? MPI_DOUBLE : MPI_PACKED, 0,
              MPI_COMM_WORLD);
    EXPECT(rank == 0 || value == 2.5);

    /* Arguments that do not count on a rank may be anything. */
    int *all = zeros((size_t)ranks, sizeof *all);
    MPI_Gather(&rank, 1, MPI_INT, rank ? NULL : all, rank ? -1 : 1,
               rank ? MPI_DATATYPE_NULL : MPI_INT, 0, MPI_COMM_WORLD);
    EXPECT(rank || all[ranks - 1] == ranks - 1);
    free(all);
    test_read_only_root();
    test_interleaved_blocks();
}

static bool reads_forbidden;

/* Takes the place of the C library's, to act as a container that forbids it. */
ssize_t process_vm_readv(pid_t process, const struct iovec *to, unsigned long to_count,
                         const struct iovec *from, unsigned long from_count, unsigned long flags)
{
    errno = EPERM;
    return reads_forbidden
               ? -1
               : syscall(SYS_process_vm_readv, process, to, to_count, from, from_count, flags);
}

void test_forbidden_reads(void)
{
    enum { BLOCK = 100003 };
    int *send = zeros(BLOCK * (size_t)ranks, sizeof *send),
        *recv = zeros(BLOCK * (size_t)ranks, sizeof *recv);
    for (int round = 0; round < 3; round++) {
        reads_forbidden = round > 0 && rank % 2;
        for (int i = 0; i < BLOCK * ranks; i++)
            send[i] = i + 7 * rank + round;
        MPI_Alltoall(send, BLOCK, MPI_INT, recv, BLOCK, MPI_INT, MPI_COMM_WORLD);
        for (int i = 0; i < BLOCK * ranks; i++)
            EXPECT(recv[i] == rank * BLOCK + i % BLOCK + 7 * (i / BLOCK) + round);
    }
    reads_forbidden = false;
    free(send);
    free(recv);
}

static int class_of(int code)
{
    MPI_Error_class(code, &code);
    return code;
}

void test_bad_arguments(void)
{
    MPI_Comm comm = MPI_COMM_NULL;
    double a = 0, b = 0;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    EXPECT(class_of(MPI_Bcast(&a, 1, MPI_DOUBLE, ranks, comm)) == MPI_ERR_ROOT);
    EXPECT(class_of(MPI_Bcast(&a, -1, MPI_DOUBLE, 0, comm)) == MPI_ERR_COUNT);
    EXPECT(class_of(MPI_Bcast(&a, 1, MPI_DATATYPE_NULL, 0, comm)) == MPI_ERR_TYPE);
    EXPECT(class_of(MPI_Allreduce(&a, &b, 1, MPI_DOUBLE, MPI_OP_NULL, comm)) == MPI_ERR_OP);
    EXPECT(class_of(MPI_Allreduce(&a, &b, 1, MPI_DOUBLE, MPI_BAND, comm)) == MPI_ERR_OP);
    expect_sum(comm, 1);
    MPI_Comm_free(&comm);
}

/* One element has more bytes than an int can count. Its two halves are swapped on the root. */
void test_huge_elements(void)
{
    const int half = (1 << 27) + 1;
    MPI_Datatype swapped = MPI_DATATYPE_NULL;
    double *data = zeros(2 * (size_t)half, sizeof *data);
    data[0] = data[half - 1] = rank ? 0 : 1;
    MPI_Type_create_indexed_block(2, half, (int[]){half, 0}, MPI_DOUBLE, &swapped);
    MPI_Type_commit(&swapped);
    MPI_Bcast(data, rank ? 2 * half : 1, rank ? MPI_DOUBLE : swapped, 0, MPI_COMM_WORLD);
    EXPECT(rank == 0 || (data[0] == 0 && data[half] == 1 && data[2 * half - 1] == 1));
    MPI_Type_free(&swapped);
    free(data);
}

static int deletions_due;

void prepare_to_finalize(void)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_on_deletion, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    deletions_due++;
}

void expect_finalized(void)
{
    EXPECT(deletions == deletions_due);
}
