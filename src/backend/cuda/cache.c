/* Compiled kernels on disk. An entry is written under a name of its own and then renamed, so any
 * number of ranks may read and write at once; its checksum catches whatever else can happen. */
#include "backend/cuda/compile.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    tt_digest key;
    uint64_t size, checksum;
} entry_header;

static bool path_of(tt_digest key, char path[PATH_MAX])
{
    static const char *const places[][2] = {
        {"TUTTI_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/tutti"}, {"HOME", "/.cache/tutti"}};
    for (size_t k = 0; k < TT_COUNT_OF(places); k++) {
        const char *root = getenv(places[k][0]);
        if (root && *root)
            return snprintf(path, PATH_MAX, "%s%s/%016llx%016llx.cubin", root, places[k][1],
                            (unsigned long long)key.half[0],
                            (unsigned long long)key.half[1]) < PATH_MAX;
    }
    return false;
}

bool tt_cache_read(tt_digest key, tt_binary *binary)
{
    char path[PATH_MAX];
    entry_header header;
    struct stat about;
    FILE *file = path_of(key, path) && stat(path, &about) == 0 && S_ISREG(about.st_mode)
                     ? fopen(path, "rbe")
                     : NULL;
    if (!file)
        return false;
    char *bytes = fread(&header, sizeof header, 1, file) == 1 && tt_digest_equal(header.key, key) &&
                          header.size == (uint64_t)about.st_size - sizeof header
                      ? malloc(header.size)
                      : NULL;
    const bool whole = bytes && fread(bytes, header.size, 1, file) == 1 &&
                       tt_hash_bytes(0, bytes, header.size) == header.checksum;
    (void)fclose(file);
    if (whole)
        *binary = (tt_binary){bytes, header.size};
    else
        free(bytes);
    return whole;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

void tt_cache_write(tt_digest key, const tt_binary *binary)
{
    char path[PATH_MAX], draft[PATH_MAX + 8];
    if (!path_of(key, path))
        return;
    make_folders(path);
    (void)snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const int file = mkstemp(draft);
    if (file < 0)
        return;
    const entry_header header = {key, binary->size, tt_hash_bytes(0, binary->bytes, binary->size)};
    const bool written = write(file, &header, sizeof header) == (ssize_t)sizeof header &&
                         write(file, binary->bytes, binary->size) == (ssize_t)binary->size;
    if (close(file) != 0 || !written || rename(draft, path) != 0)
        (void)unlink(draft);
}
