/* Asks every rank of the running job where it is. */
#include "info/info.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

static int64_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        (void)fclose(file);
    }
    return strtoll(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static int64_t free_shm_bytes(void)
{
    struct statvfs shm;
    if (statvfs("/dev/shm", &shm) != 0)
        return 0;
    return shm.f_blocks ? (int64_t)(shm.f_bavail * shm.f_frsize) : INT64_MAX; /* it has no limit */
}

static tutti_status describe(const tutti_comm *comm, info_rank *mine)
{
    const tutti_capabilities *about = tutti_comm_capabilities(comm);
    const char *const versions[INFO_LIBRARIES] = {
        about->tutti_version, about->mpi_version,   about->hwloc_version, about->fftw_version,
        about->cuda_version,  about->nvrtc_version, about->nccl_version,  about->cufft_version};
    for (int l = 0; l < INFO_LIBRARIES; l++)
        (void)snprintf(mine->version[l], INFO_TEXT, "%s", versions[l]);
    (void)snprintf(mine->host, INFO_TEXT, "%s", about->host);
    (void)snprintf(mine->processor, INFO_TEXT, "%s", about->processor);
    mine->shm_bytes = free_shm_bytes();
    return tutti_comm_placement(comm, &mine->place);
}

tutti_comm *info_survey(const tutti_config *config, double mpi_seconds, info_report *report)
{
    info_rank mine = {.mpi_seconds = mpi_seconds};
    tutti_comm *comm = NULL;
    info_world_barrier(); /* or early ranks would count their wait for late ones */
    const int64_t before = resident_bytes();
    const double start = MPI_Wtime();
    const tutti_status status = tutti_comm_create(MPI_COMM_WORLD, config, &comm);
    mine.create_seconds = MPI_Wtime() - start;
    mine.memory_bytes = resident_bytes() - before;
    if (status != TUTTI_OK || describe(comm, &mine) != TUTTI_OK)
        (void)snprintf(report->error, sizeof report->error, "%s", tutti_last_error());
    if (info_world_share_error(report->error)) {
        (void)tutti_comm_destroy(comm);
        return NULL;
    }
    if (tutti_comm_rank(comm) == 0) {
        report->size = tutti_comm_size(comm);
        report->ranks = info_calloc(report->size, sizeof *report->ranks);
    }
    info_world_gather(&mine, sizeof mine, report->ranks);
    return comm;
}
