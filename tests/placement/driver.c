/* A CUDA driver with the GPUs of eight-gpus.xml, enough of one for Tutti to choose among them. The
 * toolkit's stub supplies the other functions. Making a context fails, and records the choice. */
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

enum { GPUS = 8 };
static const int buses[GPUS] = {0x13, 0x14, 0x23, 0x24, 0x93, 0x94, 0xa3, 0xa4};

/* For the probe: the GPU's number in the machine, and the ordinal whose context is current. */
int pretend_opened = -1, pretend_current = -1;

static int visible[GPUS], count;

/* An entry of CUDA_VISIBLE_DEVICES is a number, or the start of a UUID, such as GPU-03. */
CUresult cuInit(unsigned flags)
{
    const char *setting = getenv("CUDA_VISIBLE_DEVICES"),
               *next = setting ? setting : "0,1,2,3,4,5,6,7";
    (void)flags;
    for (count = 0; *next && count < GPUS; count++) {
        char *end = NULL;
        visible[count] = (int)strtol(next + (strncmp(next, "GPU-", 4) ? 0 : 4), &end, 10);
        next = end + (*end == ',');
    }
    return count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int *result)
{
    *result = count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return ordinal >= 0 && ordinal < count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    *uuid = (CUuuid){{(char)visible[device]}};
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? buses[visible[device]] : 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = pretend_current;
    return pretend_current < 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    (void)context;
    pretend_opened = visible[device];
    return CUDA_ERROR_NOT_SUPPORTED;
}
