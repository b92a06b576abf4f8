#include "topology/machine.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { NVIDIA = 0x10de, DISPLAY_CLASS = 0x03 };

/* Linux itself tells all that is needed. Of these, the first visits every CPU, and the others start
 * vendors' runtimes or connect to a display. */
static const char *const unwanted[] = {"x86",    "pci", "cuda", "nvml",
                                       "opencl", "gl",  "rsmi", "levelzero"};

/* Leaves the cause in errno. */
static tt_machine *load(const char *path, bool with_devices)
{
    hwloc_topology_t machine = NULL;
    if (hwloc_topology_init(&machine) != 0)
        return NULL;
    for (size_t c = 0; c < TT_COUNT_OF(unwanted); c++) /* a build of hwloc may lack some */
        (void)hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                            unwanted[c]);
    if ((!path || hwloc_topology_set_xml(machine, path) == 0) &&
        hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) == 0 &&
        hwloc_topology_set_cache_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE) == 0 &&
        hwloc_topology_set_io_types_filter(machine, with_devices
                                                        ? HWLOC_TYPE_FILTER_KEEP_IMPORTANT
                                                        : HWLOC_TYPE_FILTER_KEEP_NONE) == 0 &&
        hwloc_topology_load(machine) == 0)
        return machine;
    const int cause = errno;
    hwloc_topology_destroy(machine);
    errno = cause;
    return NULL;
}

tutti_status tt_machine_here(bool with_devices, tt_machine **machine)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static tt_machine *loaded[2];
    pthread_mutex_lock(&lock);
    if (!loaded[with_devices])
        loaded[with_devices] = load(NULL, with_devices);
    *machine = loaded[with_devices];
    pthread_mutex_unlock(&lock);
    return *machine
               ? TUTTI_OK
               : tt_fail(TUTTI_ERR_SYSTEM, "hwloc cannot read this machine: %s", strerror(errno));
}

tutti_status tt_machine_read(const char *path, tt_machine **machine)
{
    if (access(path, R_OK) != 0)
        return tt_fail(TUTTI_ERR_ARGUMENT, "cannot read '%s': %s", path, strerror(errno));
    *machine = load(path, true);
    return *machine ? TUTTI_OK
                    : tt_fail(TUTTI_ERR_ARGUMENT,
                              "'%s' is not a topology that hwloc %s can read; write one with "
                              "`lstopo FILE.xml`",
                              path, HWLOC_VERSION);
}

void tt_machine_free(tt_machine *machine)
{
    hwloc_topology_destroy(machine);
}

static cpu_set_t cpus_of(tt_machine *machine, hwloc_const_cpuset_t bitmap)
{
    cpu_set_t cpus;
    (void)hwloc_cpuset_to_glibc_sched_affinity(machine, bitmap, &cpus, sizeof cpus);
    return cpus;
}

static hwloc_obj_t first(tt_machine *machine, hwloc_obj_type_t type)
{
    return hwloc_get_obj_by_type(machine, type, 0);
}

bool tt_machine_is_flat(tt_machine *machine)
{
    return hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_NUMANODE) <= 1 &&
           hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PACKAGE) <= 1;
}

cpu_set_t tt_machine_allowed(tt_machine *machine)
{
    return cpus_of(machine, hwloc_topology_get_allowed_cpuset(machine));
}

bool tt_machine_core(tt_machine *machine, int number, cpu_set_t *cpus)
{
    hwloc_obj_t core = hwloc_get_obj_by_depth(
        machine, hwloc_get_type_or_below_depth(machine, HWLOC_OBJ_CORE), (unsigned)number);
    if (core)
        *cpus = cpus_of(machine, core->cpuset);
    return core != NULL;
}

cpu_set_t tt_machine_sockets(tt_machine *machine, const cpu_set_t *cpus)
{
    cpu_set_t all = *cpus;
    for (hwloc_obj_t package = first(machine, HWLOC_OBJ_PACKAGE); package;
         package = package->next_cousin) {
        const cpu_set_t socket = cpus_of(machine, package->cpuset);
        if (tt_cpus_meet(&socket, cpus))
            CPU_OR(&all, &all, &socket);
    }
    return all;
}

static hwloc_obj_t find_device(tt_machine *machine, tt_pci address)
{
    return hwloc_get_pcidev_by_busid(machine, address.domain, address.bus, address.device, 0);
}

/* A device can also hang from a node that has memory alone. */
static cpu_set_t cpus_near(tt_machine *machine, hwloc_obj_t device)
{
    hwloc_obj_t above = device ? device : hwloc_get_root_obj(machine);
    while (above->parent && (!above->cpuset || hwloc_bitmap_iszero(above->cpuset)))
        above = above->parent;
    return cpus_of(machine, above->cpuset);
}

cpu_set_t tt_machine_near(tt_machine *machine, tt_pci device)
{
    return cpus_near(machine, find_device(machine, device));
}

tutti_distance tt_machine_distance(tt_machine *machine, const cpu_set_t *a, const cpu_set_t *b)
{
    if (tt_cpus_meet(a, b))
        return TUTTI_NEAR;
    const cpu_set_t sockets = tt_machine_sockets(machine, a);
    return tt_cpus_meet(&sockets, b) ? TUTTI_SAME_SOCKET : TUTTI_OTHER_SOCKET;
}

/* hwloc lists the most local nodes first, and ordinary memory before other kinds. */
int tt_machine_numa_node(tt_machine *machine, const cpu_set_t *cpus)
{
    for (hwloc_obj_t node = first(machine, HWLOC_OBJ_NUMANODE); node; node = node->next_cousin) {
        const cpu_set_t local = cpus_of(machine, node->cpuset);
        if (tt_cpus_meet(cpus, &local))
            return tt_cpus_within(cpus, &local) ? (int)node->os_index : -1;
    }
    return -1;
}

static bool is_gpu(hwloc_obj_t device)
{
    return device->attr->pcidev.vendor_id == NVIDIA &&
           device->attr->pcidev.class_id >> 8 == DISPLAY_CLASS;
}

int tt_machine_gpus(tt_machine *machine, tt_pci *gpus, int room)
{
    int count = 0;
    for (hwloc_obj_t device = first(machine, HWLOC_OBJ_PCI_DEVICE); device;
         device = device->next_cousin) {
        const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
        if (is_gpu(device) && count < room)
            gpus[count] = (tt_pci){pci->domain, pci->bus, pci->dev};
        count += is_gpu(device);
    }
    return count;
}

static hwloc_obj_t interface_of(hwloc_obj_t device, hwloc_obj_osdev_type_t type)
{
    hwloc_obj_t child = device->io_first_child;
    while (child && (child->type != HWLOC_OBJ_OS_DEVICE || child->attr->osdev.type != type))
        child = child->next_sibling;
    return child;
}

/* The bridges above a GPU up to the first that is also above the NIC, or 0 if none is. */
static int bridges_between(hwloc_obj_t gpu, hwloc_obj_t nic)
{
    int bridges = 1;
    for (hwloc_obj_t a = gpu->parent; a->type == HWLOC_OBJ_BRIDGE; a = a->parent, bridges++)
        for (hwloc_obj_t b = nic->parent; b->type == HWLOC_OBJ_BRIDGE; b = b->parent)
            if (a == b)
                return bridges;
    return 0;
}

/* Lower is better, and INT_MAX is no NIC. An RDMA card anywhere beats a plain one, which beside it
 * is for management. */
static int nic_cost(tt_machine *machine, hwloc_obj_t nic, hwloc_obj_t gpu, const cpu_set_t *cpus)
{
    enum { THROUGH_CPU = 256, PLAIN = 1024 };
    const bool rdma = interface_of(nic, HWLOC_OBJ_OSDEV_OPENFABRICS);
    if (!rdma && !interface_of(nic, HWLOC_OBJ_OSDEV_NETWORK))
        return INT_MAX;
    const int bridges = gpu ? bridges_between(gpu, nic) : 0;
    const cpu_set_t here = gpu ? cpus_near(machine, gpu) : *cpus, there = cpus_near(machine, nic);
    return (rdma ? 0 : PLAIN) +
           (bridges ? bridges : THROUGH_CPU + (int)tt_machine_distance(machine, &here, &there));
}

const char *tt_machine_nic(tt_machine *machine, const tt_pci *gpu, const cpu_set_t *cpus, int turn)
{
    hwloc_obj_t from = gpu ? find_device(machine, *gpu) : NULL;
    int least = INT_MAX, equals = 0, gpus = 0;
    for (hwloc_obj_t device = first(machine, HWLOC_OBJ_PCI_DEVICE); device;
         device = device->next_cousin) {
        const int cost = nic_cost(machine, device, from, cpus);
        equals = cost < least ? 1 : equals + (cost == least);
        least = (int)tt_min(least, cost);
        turn = device == from ? gpus : turn;
        gpus += is_gpu(device);
    }
    if (least == INT_MAX)
        return "";
    turn %= equals;
    for (hwloc_obj_t device = first(machine, HWLOC_OBJ_PCI_DEVICE); device;
         device = device->next_cousin) {
        if (nic_cost(machine, device, from, cpus) != least || turn-- > 0)
            continue;
        hwloc_obj_t rdma = interface_of(device, HWLOC_OBJ_OSDEV_OPENFABRICS);
        const char *name = (rdma ? rdma : interface_of(device, HWLOC_OBJ_OSDEV_NETWORK))->name;
        return name ? name : "";
    }
    return "";
}
