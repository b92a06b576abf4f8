/* tutti-info: a report on a job, or on a plan for another machine. */
#ifndef TUTTI_INFO_H
#define TUTTI_INFO_H

#include <tutti.h>

#include <stdbool.h>

enum { INFO_TEXT = 128, INFO_MESSAGE = 1024, INFO_LIBRARIES = 8, INFO_KINDS = 10 };

/* Between ranks on one GPU, on one node, and on different nodes. Then all of them together. */
typedef enum { INFO_GPU, INFO_NODE, INFO_NETWORK, INFO_ALL, INFO_TIERS } info_tier;

/* What one rank says of itself. */
typedef struct info_rank {
    tutti_placement place;
    char host[INFO_TEXT], processor[INFO_TEXT];
    char version[INFO_LIBRARIES][INFO_TEXT];
    int64_t shm_bytes;    /* free in /dev/shm */
    int64_t memory_bytes; /* that tutti_comm_create made resident */
    double mpi_seconds, create_seconds;
} info_rank;

typedef struct info_check {
    int ranks; /* in the tier's largest group; 0 if it was not run */
    double first_seconds, small_seconds, large_seconds;
    char error[INFO_MESSAGE]; /* "" if it passed */
} info_check;

typedef struct info_report {
    bool planned; /* so it has no hosts, versions, costs or checks */
    int size;     /* 0 if set-up failed */
    info_rank *ranks;
    char error[INFO_MESSAGE]; /* of set-up */
    info_check checks[INFO_TIERS];
} info_report;

/* census.c: how a rank stands to the others. */
extern const char *const info_library_names[INFO_LIBRARIES], *const info_tier_names[INFO_TIERS];

const char *info_backend(const info_rank *rank);
const char *info_binding(const info_rank *rank);
const char *info_transport_name(const info_rank *rank, info_tier tier);

/* What carries a rank's traffic in a tier, or NULL if it has no peer there. */
const char *info_transport(const info_report *report, int rank, info_tier tier);

/* The host's ranks that are on this rank's GPU, itself included, and the GPUs that they all use. */
int info_gpu_sharers(const info_report *report, int rank);
int info_gpus_in_use(const info_report *report, int rank);

/* findings.c: what is wrong, as a pure function of the ranks. */
typedef struct info_finding {
    const char *kind, *remedy;
    int count;                  /* of the ranks that it holds for */
    char ranks[INFO_TEXT];      /* such as "0-3,8" */
    char problem[INFO_MESSAGE]; /* as the first of them has it */
} info_finding;

/* Returns how many there are. */
int info_find(const info_report *report, info_finding findings[INFO_KINDS]);

/* world.c: the tool's own traffic, which must work when the library's does not. These end the job
 * when a rank has not come by the deadline. */
void info_world_start(double timeout);
void info_world_barrier(void);
void info_world_gather(const void *mine, int bytes, void *all_on_rank_0);

/* Gives all ranks the message of the lowest one that has any. True if there is one. */
bool info_world_share_error(char error[INFO_MESSAGE]);
void info_world_maximum(double *values, int count);

__attribute__((format(printf, 1, 2), noreturn)) void info_fail(const char *format, ...);
__attribute__((returns_nonnull, malloc)) void *info_calloc(int64_t count, size_t size);

/* job.c. Collective. Makes a communicator, or returns NULL, and tells rank 0 about all ranks. */
tutti_comm *info_survey(const tutti_config *config, double mpi_seconds, info_report *report);

/* checks.c. Collective. Stops at the first tier that fails, destroys the communicator, and returns
 * whether all passed. */
enum { INFO_SMALL_BYTES = 8, INFO_LARGE_BYTES = 1 << 20 };
bool info_run_checks(tutti_comm *comm, info_check checks[INFO_TIERS]);

/* table.c and json.c write to standard output. */
void info_print_ranks(const info_report *report);
void info_print_checks(const info_report *report);
void info_print_findings(const info_report *report);
void info_print_json(const info_report *report);

#endif
