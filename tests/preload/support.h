/* The harness of a plain MPI program, which knows nothing of Tutti. The first failed expectation on
 * any rank ends the job. */
#ifndef TUTTI_TESTS_PRELOAD_SUPPORT_H
#define TUTTI_TESTS_PRELOAD_SUPPORT_H

#include <mpi.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

extern int rank, ranks;

/* What the test is doing, should it fail. */
extern char doing[200];

__attribute__((noreturn)) void expectation_failed(const char *file, int line, const char *text);

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : expectation_failed(__FILE__, __LINE__, #condition))

__attribute__((returns_nonnull, malloc)) void *zeros(size_t count, size_t size);

/* Loads and starts the CUDA driver. */
void start_gpu(void);

/* Ends the context, and all memory in it, as cudaDeviceReset does. */
void reset_gpu(void);

void *gpu_copy_of(const void *host, size_t bytes);

/* Copies that back, and frees it. */
void gpu_bring_back(void *host, void *gpu, size_t bytes);

/* Each collective with each kind of datatype, in host memory or also on the GPU. */
void test_shapes(bool gpu);
void test_large_shapes(bool gpu);

void test_reductions(void);

/* What programs do around their collectives. */
void test_communicators(void);
void test_two_groups(bool gpu);
void test_progress(void);
void test_threads(void);
void test_odd_buffers(void);
void test_bad_arguments(void);
void test_forbidden_reads(void);
void test_huge_elements(void);

/* Leaves work for MPI_Finalize, which expect_finalized checks. */
void prepare_to_finalize(void);
void expect_finalized(void);

/* Erroneous programs, which only the interposer catches. Returns false for an unknown name. */
bool commit_mistake(const char *name);

#endif
