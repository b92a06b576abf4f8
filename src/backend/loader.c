#include "backend/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The little of the driver's ABI that is needed before the module is loaded. */
static const char driver_name[] = "libcuda.so.1";
enum { STUB_LIBRARY = 34, NO_DEVICE = 100, MEMORY_TYPE = 2, IS_MANAGED = 8, DEVICE_MEMORY = 2 };
enum { PCI_BUS = 33, PCI_DEVICE = 34, PCI_DOMAIN = 50 };
typedef int init_function(unsigned flags);
typedef int attributes_function(unsigned count, int *attributes, void **values, uintptr_t address);

static _Atomic(attributes_function *) get_attributes; /* threads may make communicators at once */

/* ISO C has no cast from dlsym's pointer to a function's. */
static bool find_function(void *library, const char *name, void *function)
{
    void *symbol = library ? dlsym(library, name) : NULL;
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

static bool is_on_device(const void *address)
{
    unsigned type = 0, managed = 0;
    return get_attributes(2, (int[]){MEMORY_TYPE, IS_MANAGED}, (void *[]){&type, &managed},
                          (uintptr_t)address) == 0 &&
           type == DEVICE_MEMORY && !managed;
}

tt_pointer_test *tt_cuda_pointer_test(void)
{
    void *driver = dlopen(driver_name, RTLD_LAZY | RTLD_NOLOAD);
    attributes_function *found = NULL;
    if (!find_function(driver, "cuPointerGetAttributes", &found))
        return NULL;
    get_attributes = found;
    return is_on_device;
}

#ifdef TT_CUDA_MODULE

static void set_message(const char *text)
{
    tt_set_message("%s", text);
}

/* A driver that is installed but has no GPU to drive, as on a login node, fails in many ways. */
static tutti_status find_gpu(bool *found)
{
    init_function *init = NULL;
    const int code =
        find_function(dlopen(driver_name, RTLD_LAZY), "cuInit", &init) ? init(0) : NO_DEVICE;
    *found = code == 0;
    if (code == 0 || code == NO_DEVICE || code == STUB_LIBRARY ||
        access("/dev/nvidiactl", F_OK) != 0)
        return TUTTI_OK;
    return tt_fail(TUTTI_ERR_SYSTEM,
                   "this node has a GPU, but CUDA does not start (error %d); mend "
                   "that, or set TUTTI_BACKEND=cpu",
                   code);
}

/* A module lies beside the library, wherever that has been moved to. */
static bool find_in_module(const char *module, const char *name, void *symbol)
{
    Dl_info library;
    char path[4096];
    const char *self = dladdr(driver_name, &library) ? library.dli_fname : "",
               *slash = strrchr(self, '/');
    (void)snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash - self + 1) : 0, self, module);
    return find_function(dlopen(path, RTLD_NOW | RTLD_LOCAL), name, symbol);
}

static tutti_status load_module(tt_module_open **open)
{
    if (find_in_module(TT_CUDA_MODULE, "tutti_module_open", open))
        return TUTTI_OK;
    return tt_fail(TUTTI_ERR_SYSTEM,
                   "this node has a GPU, but the CUDA backend does not load: %s; mend "
                   "that, or set TUTTI_BACKEND=cpu",
                   dlerror());
}

typedef struct {
    int (*count)(int *count);
    int (*device)(int *device, int ordinal);
    int (*uuid)(void *uuid, int device);
    int (*attribute)(unsigned *value, int attribute, int device);
    int (*current_device)(int *device);
} survey_functions;

static bool find_survey_functions(survey_functions *cu)
{
    void *driver = dlopen(driver_name, RTLD_LAZY);
    return find_function(driver, "cuDeviceGetCount", &cu->count) &&
           find_function(driver, "cuDeviceGet", &cu->device) &&
           find_function(driver, "cuDeviceGetUuid_v2", &cu->uuid) &&
           find_function(driver, "cuDeviceGetAttribute", &cu->attribute) &&
           find_function(driver, "cuCtxGetDevice", &cu->current_device);
}

static tutti_status answered(int code)
{
    return code == 0 ? TUTTI_OK
                     : tt_fail(TUTTI_ERR_SYSTEM, "CUDA cannot describe this node's GPUs (error %d)",
                               code);
}

static tutti_status list_gpus(tt_gpu_survey *survey)
{
    survey_functions cu;
    int count = 0, current = 0;
    if (!find_survey_functions(&cu))
        return tt_fail(TUTTI_ERR_SYSTEM,
                       "this node's GPU driver is too old: %s; update it, or set TUTTI_BACKEND=cpu",
                       dlerror());
    TT_TRY(answered(cu.count(&count)));
    const bool has_context = cu.current_device(&current) == 0;
    for (int ordinal = 0, device = 0; ordinal < count; ordinal++) {
        tt_gpu_id gpu = {0};
        TT_TRY(answered(cu.device(&device, ordinal)));
        TT_TRY(answered(cu.uuid(gpu.uuid, device)));
        TT_TRY(answered(cu.attribute(&gpu.pci.domain, PCI_DOMAIN, device)));
        TT_TRY(answered(cu.attribute(&gpu.pci.bus, PCI_BUS, device)));
        TT_TRY(answered(cu.attribute(&gpu.pci.device, PCI_DEVICE, device)));
        TT_TRY(tt_push(&survey->gpus, gpu));
        if (survey->chosen < 0 && has_context && device == current)
            survey->chosen = ordinal;
    }
    return survey->chosen < count
               ? TUTTI_OK
               : tt_fail(TUTTI_ERR_ARGUMENT, "config.device is %d, and %d GPUs are visible",
                         survey->chosen, count);
}

tutti_status tt_cuda_survey(const tt_settings *settings, tt_gpu_survey *survey)
{
    bool found = false;
    *survey = (tt_gpu_survey){.chosen = settings->device};
    if (settings->backend == TUTTI_BACKEND_CPU)
        return TUTTI_OK;
    TT_TRY(find_gpu(&found));
    if (found)
        TT_TRY(list_gpus(survey));
    return survey->gpus.count || settings->backend == TUTTI_BACKEND_AUTO
               ? TUTTI_OK
               : tt_fail(TUTTI_ERR_UNSUPPORTED,
                         "the CUDA backend was asked for, but no GPU is visible");
}

tutti_status tt_cuda_open(tt_module_request *request, tt_backend **backend)
{
    tt_module_open *open = NULL;
    TT_TRY(load_module(&open));
    request->version = TT_MODULE_VERSION;
    request->set_message = set_message;
    return open(request, backend);
}

#else

static tutti_status refuse(void)
{
    return tt_fail(TUTTI_ERR_UNSUPPORTED, "the CUDA backend was asked for, but this build has "
                                          "none: it needs the CUDA toolkit and NCCL");
}

tutti_status tt_cuda_survey(const tt_settings *settings, tt_gpu_survey *survey)
{
    *survey = (tt_gpu_survey){.chosen = -1};
    return settings->backend == TUTTI_BACKEND_CUDA ? refuse() : TUTTI_OK;
}

tutti_status tt_cuda_open(tt_module_request *request, tt_backend **backend)
{
    (void)request, (void)backend;
    return refuse();
}

#endif

tutti_status tt_curand_load(tutti_rng_kind kind, const tt_curand **curand)
{
#ifdef TT_CURAND_MODULE
    static _Atomic(const tt_curand *) loaded;
    *curand = loaded;
    if (!*curand && !find_in_module(TT_CURAND_MODULE, "tutti_curand", curand))
        return tt_fail(TUTTI_ERR_UNSUPPORTED, "%s needs cuRAND, which does not load: %s",
                       tt_rng_name(kind), dlerror());
    if ((*curand)->version != TT_MODULE_VERSION)
        return tt_fail(TUTTI_ERR_SYSTEM, "the cuRAND module is from another version of Tutti");
    loaded = *curand;
    return TUTTI_OK;
#else
    (void)curand;
    return tt_fail(TUTTI_ERR_UNSUPPORTED, "%s needs cuRAND, and this build has none",
                   tt_rng_name(kind));
#endif
}
