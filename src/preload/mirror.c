#include "preload/mirror.h"

#include "preload/process.h"

#include <string.h>

/* Pinned mirrors, for the calls that are too small to run on the GPU. They are never freed, so they
 * stay good memory whatever the program does to its contexts. */
enum { SLOTS = 4, SLOT_BYTES = 260 << 10 };
static _Alignas(4096) char slots[SLOTS][SLOT_BYTES];
static atomic_bool taken[SLOTS], pinned;

static void *obtain(tm_place place, int64_t bytes)
{
    for (int k = 0; k < SLOTS && bytes <= SLOT_BYTES; k++) {
        if (atomic_exchange(&taken[k], true))
            continue;
        if (!atomic_exchange(&pinned, true))
            tm_driver_pin(place, slots, sizeof slots);
        return slots[k];
    }
    return malloc((size_t)bytes);
}

static void release(void *mirror)
{
    const uintptr_t offset = (uintptr_t)mirror - (uintptr_t)slots;
    if (offset < sizeof slots)
        atomic_store(&taken[offset / SLOT_BYTES], false);
    else
        free(mirror);
}

static int copy(const tm_side *side, int64_t offset, int64_t bytes, int64_t rows, int64_t pitch,
                bool back)
{
    void *host = tt_advance(side->base, offset), *gpu = tt_advance(side->original, offset);
    return bytes ? tm_driver_copy(side->place, (tm_rows){back ? gpu : host, back ? host : gpu,
                                                         bytes, rows, pitch, !back})
                 : MPI_SUCCESS;
}

/* For a dense type. Runs that lie end to end go at once. */
static int copy_runs(const tm_side *side, bool back)
{
    for (int run = 0; run < side->runs;) {
        const int64_t start = tm_run_start(side, run);
        int64_t bytes = 0;
        do
            bytes += tm_run_count(side, run++) * side->type.size;
        while (run < side->runs && tm_run_start(side, run) == start + bytes);
        TM_TRY(copy(side, start + side->type.low, bytes, 1, 0, back));
    }
    return MPI_SUCCESS;
}

int tm_mirror_open(tm_side *side)
{
    if (!tm_side_is_on_gpu(side))
        return MPI_SUCCESS;
    /* It is aligned as the original is. Pages between its runs are never touched. */
    const int64_t shift = (int64_t)((uintptr_t)tt_advance(side->base, side->low) % 16);
    side->mirror = obtain(side->place, shift + side->high - side->low);
    if (!side->mirror)
        return tm_out_of_memory("a copy of a buffer on the GPU");
    side->original = side->base;
    side->base = tt_advance(side->mirror, shift - side->low);
    if (!side->read)
        return MPI_SUCCESS;
    return side->type.dense ? copy_runs(side, false)
                            : copy(side, side->low, side->high - side->low, 1, 0, false);
}

/* Sets the bytes of `mask` that the side's elements cover, by unpacking ones into them. */
static int mark(const tm_side *side, char *mask)
{
    const size_t bytes = (size_t)tm_side_bytes(side);
    char *ones = malloc(bytes);
    if (!ones)
        return tm_out_of_memory("a datatype's layout");
    memset(ones, 1, bytes);
    int code = MPI_SUCCESS;
    for (int run = 0; run < side->runs && code == MPI_SUCCESS; run++)
        code =
            tm_datatype_repack(&side->type, tt_advance(mask, tm_run_start(side, run) - side->low),
                               tm_run_count(side, run), ones, false);
    free(ones);
    return code;
}

static int64_t find(const char *mask, int64_t from, int64_t end, int value)
{
    const char *found = memchr(mask + from, value, (size_t)(end - from));
    return found ? found - mask : end;
}

/* Stretches of one length at one pitch go in one copy. */
static int copy_marked(const tm_side *side, const char *mask)
{
    const int64_t end = side->high - side->low;
    for (int64_t first = find(mask, 0, end, 1), next; first < end; first = next) {
        const int64_t bytes = find(mask, first, end, 0) - first;
        next = find(mask, first + bytes, end, 1);
        const int64_t pitch = next - first;
        int64_t rows = 1;
        for (;
             next < end && next == first + rows * pitch && find(mask, next, end, 0) - next == bytes;
             rows++)
            next = find(mask, next + bytes, end, 1);
        TM_TRY(copy(side, side->low + first, bytes, rows, pitch, true));
    }
    return MPI_SUCCESS;
}

/* The gaps in a datatype are not this call's to write: a kernel or a receive may be using them. */
static int copy_back(const tm_side *side)
{
    if (side->type.dense)
        return copy_runs(side, true);
    char *mask = calloc((size_t)(side->high - side->low), 1);
    int code = mask ? mark(side, mask) : tm_out_of_memory("a datatype's layout");
    if (mask && code == MPI_SUCCESS)
        code = copy_marked(side, mask);
    free(mask);
    return code;
}

int tm_mirror_close(tm_side *side, int code)
{
    if (side->mirror && side->written && code == MPI_SUCCESS)
        code = copy_back(side);
    if (side->mirror)
        release(side->mirror);
    return code;
}
