/* Turns CUDA C into machine code with NVRTC, through a cache on disk. This needs no GPU. */
#ifndef TT_BACKEND_CUDA_COMPILE_H
#define TT_BACKEND_CUDA_COMPILE_H

#include "core/digest.h"
#include "core/text.h"

typedef struct tt_binary {
    char *bytes; /* the caller frees it */
    size_t size;
} tt_binary;

/* The source may include the files of kernels/. `architecture` is like 90. */
tutti_status tt_compile(const char *source, int architecture, tt_binary *binary);

/* Gives LTO-IR, for cuFFT to link. A mistake in the source is the caller's. */
tutti_status tt_compile_callback(const char *source, int architecture, tt_binary *binary);

void tt_nvrtc_version(char *text, size_t size);

/* The cache never fails: a missing, damaged or unwritable entry is only compiled again. */
bool tt_cache_read(tt_digest key, tt_binary *binary);
void tt_cache_write(tt_digest key, const tt_binary *binary);

/* The files of kernels/, which the build embeds. */
extern const int tt_source_count;
extern const char *const tt_source_names[], *const tt_source_texts[];

#endif
