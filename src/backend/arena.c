#include "backend/arena.h"

#include "topology/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

tutti_status tt_arena_open(tt_arena *arena)
{
    struct stat about;
    *arena =
        (tt_arena){.address = {getpid(), memfd_create("tutti", MFD_CLOEXEC), 0}, .numa_node = -1};
    if (arena->address.descriptor < 0 || fstat(arena->address.descriptor, &about) != 0)
        return tt_fail(TUTTI_ERR_SYSTEM, "cannot create shared memory: %s", strerror(errno));
    arena->address.inode = about.st_ino;
    return TUTTI_OK;
}

void tt_arena_close(tt_arena *arena)
{
    TT_EACH (segment, &arena->used)
        munmap(segment->base, (size_t)segment->bytes);
    free(arena->used.at);
    if (arena->address.descriptor >= 0)
        close(arena->address.descriptor);
}

/* The kernel would grant any size, and kill the process on first use or for passing `ulimit -f`. */
static tutti_status check_room(int64_t bytes, int64_t end)
{
    struct sysinfo host;
    struct rlimit file;
    if (sysinfo(&host) == 0 && (uint64_t)bytes / host.mem_unit > host.totalram + host.totalswap)
        return tt_fail(TUTTI_ERR_MEMORY, "cannot allocate %lld bytes: this host has less memory",
                       (long long)bytes);
    if (getrlimit(RLIMIT_FSIZE, &file) == 0 && (rlim_t)end > file.rlim_cur)
        return tt_fail(TUTTI_ERR_MEMORY,
                       "cannot allocate %lld bytes of shared memory under "
                       "the file size limit; raise `ulimit -f`",
                       (long long)bytes);
    return TUTTI_OK;
}

tutti_status tt_arena_alloc(tt_arena *arena, tt_segment *segment)
{
    const int64_t bytes = tt_round_up(segment->bytes, sysconf(_SC_PAGESIZE));
    int64_t offset = 0;
    size_t place = 0;
    for (; place < arena->used.count && arena->used.at[place].file_offset < offset + bytes; place++)
        offset = arena->used.at[place].file_offset + arena->used.at[place].bytes;
    TT_TRY(check_room(bytes, offset + bytes));
    TT_TRY(tt_reserve(&arena->used, arena->used.count + 1));

    const int descriptor = arena->address.descriptor;
    void *base = MAP_FAILED;
    if (offset + bytes <= arena->file_bytes || ftruncate(descriptor, offset + bytes) == 0) {
        arena->file_bytes = tt_max(arena->file_bytes, offset + bytes);
        base = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset);
    }
    if (base == MAP_FAILED)
        return tt_fail(TUTTI_ERR_MEMORY, "cannot allocate %lld bytes of shared memory: %s",
                       (long long)bytes, strerror(errno));
    (void)madvise(base, (size_t)bytes, MADV_HUGEPAGE); /* only some hosts allow it */
    tt_host_place_pages(base, (size_t)bytes, arena->numa_node);

    *segment = (tt_segment){base, bytes, offset, false};
    memmove(arena->used.at + place + 1, arena->used.at + place,
            (arena->used.count++ - place) * sizeof *segment);
    arena->used.at[place] = *segment;
    return TUTTI_OK;
}

void tt_arena_free(tt_arena *arena, tt_segment *segment)
{
    arena->frees++;
    TT_EACH (used, &arena->used) {
        if (used->base != segment->base)
            continue;
        if (madvise(used->base, (size_t)used->bytes, MADV_REMOVE) != 0)
            memset(used->base, 0, (size_t)used->bytes);
        munmap(used->base, (size_t)used->bytes);
        memmove(used, used + 1,
                (size_t)(arena->used.at + --arena->used.count - used) * sizeof *used);
        break;
    }
    segment->base = NULL;
}

bool tt_peer_arena_open(tt_peer_arena *peer, tt_arena_address address)
{
    char path[64];
    struct stat about;
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", address.pid, address.descriptor);
    *peer = (tt_peer_arena){.descriptor = -1};
    /* In another PID namespace, the path may be some other process's file. */
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_nlink <= 1 &&
        about.st_ino == address.inode)
        peer->descriptor = open(path, O_RDWR | O_CLOEXEC);
    return peer->descriptor >= 0;
}

void tt_peer_arena_close(tt_peer_arena *peer)
{
    TT_EACH (window, &peer->outgrown)
        munmap(window->base, (size_t)window->bytes);
    if (peer->window.base)
        munmap(peer->window.base, (size_t)peer->window.bytes);
    if (peer->descriptor >= 0)
        close(peer->descriptor);
    free(peer->outgrown.at);
    *peer = (tt_peer_arena){.descriptor = -1};
}

tutti_status tt_peer_arena_widen(tt_peer_arena *peer, int64_t end)
{
    const int64_t bytes = tt_round_up(2 * end, 256 * TT_MIB);
    TT_TRY(tt_reserve(&peer->outgrown, peer->outgrown.count + 1));
    void *base = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
                      peer->descriptor, 0);
    if (base == MAP_FAILED)
        return tt_fail(TUTTI_ERR_MEMORY, "cannot map a near rank's memory: %s", strerror(errno));
    if (peer->window.base)
        peer->outgrown.at[peer->outgrown.count++] = peer->window;
    peer->window = (tt_segment){.base = base, .bytes = bytes};
    return TUTTI_OK;
}
