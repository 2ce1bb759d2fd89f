/* Finds a machine's GPUs in procfs and sysfs. Nothing here opens a device or wakes a GPU. */
#pragma once

#include "model/node/machine.h"

/* Fills in the machine's `gpus` and `pci_devices`. */
void gf_gpus_discover(GfMachine *machine, const char *root);

/* Where AMD's compute driver lists each processor, and each GPU or partition of one. */
#define GF_KFD_NODES "/sys/class/kfd/kfd/topology/nodes"
/* Part of that: adds the partitions of the AMD cards found so far, and puts all in ROCm's order. */
void gf_gpus_follow_kfd(GfMachine *machine, const char *root);
/* Whether KFD has more GPUs than the machine shows. It describes none that we may not open. */
gboolean gf_gpus_are_hidden(const GfMachine *machine, const char *root);

/* Looks up a file that gres.conf calls a GPU. A device of no driver that we know becomes one. */
void gf_gpus_add_file(GfMachine *machine, const char *root, const char *path);

/* A character device's number, from stat(). Zero for anything else. */
guint64 gf_device_number(const char *root, const char *path);
/* That of /dev/null and its kin, which test clusters name as GPUs. */
#define GF_MEMORY_DEVICES_MAJOR 1
