/* A wisdom file holds FFTW's own text for double precision, for single, or for one after the other.
 * It is replaced by renaming, so any number of ranks can share it. */
#include "backend/cpu/plans.h"

#include <errno.h>
#include <fftw3.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static tutti_status failed(const char *verb, const char *path, const char *why)
{
    return tt_fail(TUTTI_ERR_SYSTEM, "cannot %s TUTTI_FFTW_WISDOM, \"%.200s\": %s", verb, path,
                   why);
}

static bool import_all(char *text)
{
    static const char mark[] = "\xef\xbb\xbf", heading[] = "(fftw-";
    text += strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    text += strspn(text, " \t\r\n");
    for (char *part = *text ? text : NULL; part; part = strstr(part + 1, heading))
        if (!fftw_import_wisdom_from_string(part) && !fftwf_import_wisdom_from_string(part))
            return false;
    return true;
}

tutti_status tt_wisdom_read(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return errno == ENOENT ? TUTTI_OK : failed("read", path, strerror(errno));
    if (!S_ISREG(about.st_mode) || about.st_size > 256 * TT_MIB)
        return failed("read", path, "it is not a regular file of at most 256 MiB");
    FILE *file = fopen(path, "re");
    if (!file)
        return failed("read", path, strerror(errno));
    char *text = NULL;
    size_t room = 0;
    const ssize_t length = getdelim(&text, &room, '\0', file);
    const bool whole = !ferror(file) && (length <= 0 || (text[length - 1] && import_all(text)));
    (void)fclose(file);
    free(text);
    return whole ? TUTTI_OK : failed("read", path, "it is not wisdom from this build of FFTW");
}

tutti_status tt_wisdom_write(const char *path)
{
    char draft[PATH_MAX + 32];
    TT_TRY(tt_wisdom_read(path)); /* what other ranks have added while this one planned */
    (void)snprintf(draft, sizeof draft, "%s.%d.%016llx", path, (int)getpid(),
                   (unsigned long long)(tt_word){.f64 = tt_now()}.u64);
    FILE *file = fopen(draft, "wxe");
    if (!file)
        return failed("write", path, strerror(errno));
    fftw_export_wisdom_to_file(file);
    fftwf_export_wisdom_to_file(file);
    const bool written = !ferror(file);
    if (fclose(file) == 0 && written && rename(draft, path) == 0)
        return TUTTI_OK;
    const tutti_status status = failed("write", path, strerror(errno));
    (void)unlink(draft);
    return status;
}
