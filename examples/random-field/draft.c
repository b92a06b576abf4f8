#include "draft.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_write(const draft *d, problem *why)
{
    return FAIL(why, "cannot write %s: %s", d->name, strerror(errno));
}

/* The path of `name` in the folder of `path`. Sets errno if it fails. */
static bool beside(const char *path, const char *name, char result[PATH_MAX])
{
    char copy[PATH_MAX], folder[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    if (!realpath(dirname(copy), folder))
        return false;
    errno = ENAMETOOLONG;
    return snprintf(result, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

/* Also gives the permissions that the file has, or that a new one would. */
static bool find_target(draft *d, mode_t *mode, problem *why)
{
    struct stat earlier;
    if (stat(d->name, &earlier) == 0) {
        *mode = earlier.st_mode & 0777;
        if (!S_ISREG(earlier.st_mode))
            return FAIL(why, "cannot write %s: it is not a regular file", d->name);
        return (access(d->name, W_OK) == 0 && realpath(d->name, d->target)) || cannot_write(d, why);
    }
    const char *slash = strrchr(d->name, '/'), *last = slash ? slash + 1 : d->name;
    if (errno != ENOENT || !*last || !beside(d->name, last, d->target))
        return cannot_write(d, why);
    const mode_t mask = umask(0);
    umask(mask);
    *mode = 0666 & ~mask;
    return true;
}

bool draft_begin(draft *d, const char *name, problem *why)
{
    char path[PATH_MAX];
    mode_t mode = 0;
    d->name = name;
    if (!find_target(d, &mode, why))
        return false;
    const int file = beside(d->target, "random-field-draft-XXXXXX", path) ? mkstemp(path) : -1;
    if (file < 0)
        return cannot_write(d, why);
    memcpy(d->temporary, path, sizeof path);
    (void)fchmod(file, mode); /* some file systems have no permissions */
    close(file);
    return true;
}

bool draft_publish(draft *d, problem *why)
{
    if (d->temporary[0] && rename(d->temporary, d->target) != 0)
        return cannot_write(d, why);
    d->temporary[0] = '\0';
    return true;
}

void draft_discard(draft *d)
{
    if (d->temporary[0])
        unlink(d->temporary);
    d->temporary[0] = '\0';
}
