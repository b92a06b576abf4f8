#include "backend/cuda/compile.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void tt_nvrtc_version(char *text, size_t size)
{
    int major = 0, minor = 0;
    (void)nvrtcVersion(&major, &minor);
    (void)snprintf(text, size, "%d.%d", major, minor);
}

static tutti_status explain(nvrtcProgram program, nvrtcResult result, bool callback)
{
    size_t size = 0;
    char *log = program && nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS
                    ? calloc(size + 1, 1)
                    : NULL;
    if (log)
        (void)nvrtcGetProgramLog(program, log);
    tt_set_message("NVRTC cannot compile a %s: %s\n%s", callback ? "callback" : "kernel",
                   nvrtcGetErrorString(result), log ? log : "");
    free(log);
    if (callback && result == NVRTC_ERROR_COMPILATION)
        return TUTTI_ERR_ARGUMENT;
    return result == NVRTC_ERROR_OUT_OF_MEMORY ? TUTTI_ERR_MEMORY : TUTTI_ERR_SYSTEM;
}

static tutti_status run_nvrtc(const char *source, const char *const *options, int count,
                              bool callback, tt_binary *binary)
{
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtcCreateProgram(&program, source, "tutti.cu", tt_source_count,
                                            tt_source_texts, tt_source_names);
    *binary = (tt_binary){0};
    if (result == NVRTC_SUCCESS)
        result = nvrtcCompileProgram(program, count, options);
    if (result == NVRTC_SUCCESS)
        result = (callback ? nvrtcGetLTOIRSize : nvrtcGetCUBINSize)(program, &binary->size);
    if (result == NVRTC_SUCCESS) {
        binary->bytes = malloc(binary->size);
        result = binary->bytes ? (callback ? nvrtcGetLTOIR : nvrtcGetCUBIN)(program, binary->bytes)
                               : NVRTC_ERROR_OUT_OF_MEMORY;
    }
    const tutti_status status =
        result == NVRTC_SUCCESS ? TUTTI_OK : explain(program, result, callback);
    if (status != TUTTI_OK) {
        free(binary->bytes);
        *binary = (tt_binary){0};
    }
    (void)nvrtcDestroyProgram(&program);
    return status;
}

static void add_string(tt_digest *digest, const char *string)
{
    tt_digest_add(digest, string, strlen(string));
}

static tutti_status compile(const char *source, int architecture, bool callback, tt_binary *binary)
{
    char target[32], version[32];
    (void)snprintf(target, sizeof target, "--gpu-architecture=sm_%d", architecture);
    /* No contraction: a * b + c rounds twice, as it does on the CPU. */
    const char *const options[] = {
        target, "--std=c++17", "--disable-warnings", callback ? "--dlink-time-opt" : "--fmad=false",
        callback ? "--relocatable-device-code=true" : "--relocatable-device-code=false"};
    tt_digest key = {{0}};
    tt_nvrtc_version(version, sizeof version);
    add_string(&key, version);
    add_string(&key, source);
    for (size_t k = 0; k < TT_COUNT_OF(options); k++)
        add_string(&key, options[k]);
    for (int k = 0; k < tt_source_count; k++)
        add_string(&key, tt_source_texts[k]);

    if (tt_cache_read(key, binary))
        return TUTTI_OK;
    TT_TRY(run_nvrtc(source, options, TT_COUNT_OF(options), callback, binary));
    tt_cache_write(key, binary);
    return TUTTI_OK;
}

tutti_status tt_compile(const char *source, int architecture, tt_binary *binary)
{
    return compile(source, architecture, false, binary);
}

tutti_status tt_compile_callback(const char *source, int architecture, tt_binary *binary)
{
    return compile(source, architecture, true, binary);
}
