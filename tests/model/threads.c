/* As much of MPI as sets up and closes a session on one node, and mappings at one address. */
#include "threads.h"

#include <mpi.h>

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

static _Thread_local int me;
static int everybody;
static pthread_barrier_t meeting;
static const char *shown[MOST_THREADS];
static void (*work)(void);

static void *start(void *number)
{
    me = *(int *)number;
    work();
    return NULL;
}

void run_as_ranks(int size, void (*body)(void))
{
    pthread_t threads[MOST_THREADS];
    int numbers[MOST_THREADS];
    everybody = size;
    work = body;
    pthread_barrier_init(&meeting, NULL, (unsigned)size);
    for (int r = 0; r < size; r++) {
        numbers[r] = r;
        if (pthread_create(&threads[r], NULL, start, &numbers[r]) != 0)
            abort();
    }
    for (int r = 0; r < size; r++)
        pthread_join(threads[r], NULL);
    pthread_barrier_destroy(&meeting);
}

/* ThreadSanitizer tells memory apart by address. So each arena is mapped once and for good, and its
 * owner and the peers all get parts of that mapping. */
void *__real_mmap(void *address, size_t bytes, int access, int flags, int file, off_t offset);
void *__wrap_mmap(void *address, size_t bytes, int access, int flags, int file, off_t offset);
int __wrap_munmap(void *address, size_t bytes);
int __wrap_madvise(void *address, size_t bytes, int advice);

void *__wrap_mmap(void *address, size_t bytes, int access, int flags, int file, off_t offset)
{
    enum { ARENA_BYTES = 1 << 29, ARENAS = 64 };
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static ino_t inode[ARENAS];
    static char *base[ARENAS];
    struct stat about;
    if (fstat(file, &about) != 0 || (size_t)offset + bytes > ARENA_BYTES)
        abort();
    int a = 0;
    pthread_mutex_lock(&lock);
    while (base[a] && inode[a] != about.st_ino)
        if (++a == ARENAS)
            abort();
    if (!base[a]) {
        inode[a] = about.st_ino;
        base[a] = __real_mmap(address, ARENA_BYTES, access, flags | MAP_NORESERVE, file, 0);
    }
    pthread_mutex_unlock(&lock);
    return base[a] == MAP_FAILED ? MAP_FAILED : base[a] + offset;
}

/* NOLINTBEGIN(misc-unused-parameters): others set the signatures */
#pragma GCC diagnostic ignored "-Wunused-parameter"

int __wrap_munmap(void *address, size_t bytes)
{
    return 0;
}

/* The arena then clears freed pages itself, with stores that the sanitizer sees. */
int __wrap_madvise(void *address, size_t bytes, int advice)
{
    errno = EINVAL;
    return -1;
}

/* Likewise for the kernel's copies, whose two lists have parts of the same lengths. */
ssize_t process_vm_readv(pid_t process, const struct iovec *to, unsigned long parts,
                         const struct iovec *from, unsigned long from_parts, unsigned long flags)
{
    size_t bytes = 0;
    for (unsigned long p = 0; p < parts; p++) {
        memcpy(to[p].iov_base, from[p].iov_base, to[p].iov_len);
        bytes += to[p].iov_len;
    }
    return (ssize_t)bytes;
}

static int answer(int *result, int value)
{
    *result = value;
    return MPI_SUCCESS;
}

int MPI_Initialized(int *started)
{
    return answer(started, 1);
}

int MPI_Finalized(int *ended)
{
    return answer(ended, 0);
}

int MPI_Get_library_version(char *version, int *length)
{
    return answer(length, snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "threads"));
}

int MPI_Comm_rank(MPI_Comm comm, int *rank)
{
    return answer(rank, me);
}

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    return answer(size, everybody);
}

int MPI_Comm_test_inter(MPI_Comm comm, int *inter)
{
    return answer(inter, 0);
}

int MPI_Comm_get_attr(MPI_Comm comm, int key, void *value, int *found)
{
    return answer(found, 0);
}

int MPI_Comm_get_parent(MPI_Comm *parent)
{
    *parent = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *copy, MPI_Request *request)
{
    *copy = comm;
    return MPI_SUCCESS;
}

int MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler)
{
    return MPI_SUCCESS;
}

int MPI_Comm_free(MPI_Comm *comm)
{
    return MPI_SUCCESS;
}

/* All is done in the call that starts it. */
int MPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
    return answer(done, 1);
}

/* Notes, which only apportion blame, are dropped. Delivering one would order the two threads, and
 * could hide a race. */
int MPI_Issend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    return MPI_SUCCESS;
}

int MPI_Iprobe(int peer, int tag, MPI_Comm comm, int *found, MPI_Status *status)
{
    return answer(found, 0);
}

static int meet(void)
{
    pthread_barrier_wait(&meeting);
    return MPI_SUCCESS;
}

static void show(const void *data)
{
    shown[me] = data;
    meet();
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    return meet();
}

/* In bytes. */
int MPI_Ibcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request *request)
{
    show(data);
    if (me != root)
        memcpy(data, shown[root], (size_t)count);
    return meet();
}

/* In bytes, and in place. */
int MPI_Iallgather(const void *send, int sent, MPI_Datatype send_type, void *all, int count,
                   MPI_Datatype type, MPI_Comm comm, MPI_Request *request)
{
    const size_t bytes = (size_t)count;
    show((char *)all + (size_t)me * bytes);
    for (int r = 0; r < everybody; r++)
        if (r != me)
            memcpy((char *)all + (size_t)r * bytes, shown[r], bytes);
    return meet();
}

/* The least of one int, in place. */
int MPI_Iallreduce(const void *send, void *value, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    int least = INT_MAX;
    if (send != MPI_IN_PLACE || count != 1 || type != MPI_INT || op != MPI_MIN)
        abort();
    show(value);
    for (int r = 0; r < everybody; r++)
        least = *(const int *)shown[r] < least ? *(const int *)shown[r] : least;
    meet();
    return answer(value, least);
}

/* NOLINTEND(misc-unused-parameters) */
