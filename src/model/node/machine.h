/*
 * What one machine's kernel and system files say: its GPUs, who holds them, and ways round Slurm.
 */
#pragma once

#include "base/record.h"
#include "model/node/fence-status.h"
#include "model/node/gpu-use.h"

typedef enum {
    GF_VENDOR_OTHER, /* a device that gres.conf calls a GPU, and no driver we know does */
    GF_VENDOR_NVIDIA,
    GF_VENDOR_AMD,
    GF_VENDOR_INTEL,
} GfVendor;

extern const char *const gf_vendor_names[];

/* A GPU, or a MIG instance of one. */
typedef struct {
    GfVendor vendor;
    char *device; /* of a MIG instance: its compute instance's capability file */
    char *pci, *uuid, *model;
    gint64 minor;
    gint64 nvml_index; /* as NVML numbers it; without NVML, its rank by PCI address */
    gint64 socket;
    gint64 local_cpus;     /* how many CPUs the kernel calls near it, which AutoDetect ties it to */
    char *parent;          /* of a MIG instance: the device of its GPU */
    char *instance_device; /* of a MIG instance: its GPU instance's capability file */
    gint64 gpu_instance, compute_instance;
    gint64 mig_index; /* of a MIG instance: its place among its GPU's, which only NVML knows */
} GfGpu;
GF_DECLARE_RECORD(GfGpu, gf_gpu);

/* A file that gres.conf names for this node. */
typedef struct {
    char *path;
    gboolean exists;
    char *device; /* the GfGpu that it opens, perhaps under another name; or NULL */
} GfDeviceFile;
GF_DECLARE_RECORD(GfDeviceFile, gf_device_file);

/* A display or compute device of a GPU vendor, as sysfs lists it. */
typedef struct {
    char *address;
    GfVendor vendor;
    char *driver;
    gboolean unresponsive; /* its configuration space reads as all ones */
} GfPciDevice;
GF_DECLARE_RECORD(GfPciDevice, gf_pci_device);

/* Where a process's cgroup puts it. */
typedef enum {
    GF_PLACE_OTHER,
    GF_PLACE_JOB,       /* which it may be in by way of a container */
    GF_PLACE_CONTAINER, /* outside every job */
    GF_PLACE_LOGIN,
    GF_PLACE_SERVICE,
} GfPlace;

extern const char *const gf_place_names[];

typedef enum {
    GF_ACTIVITY_UNKNOWN,  /* the driver did not say */
    GF_ACTIVITY_HOLDS,    /* it has the device open, and no context on it */
    GF_ACTIVITY_COMPUTES, /* it has a context there, at work just now or not */
} GfActivity;

/* A process's hold on one GPU. */
typedef struct {
    char *device;
    GfActivity activity;
    gint64 memory; /* MiB */
} GfHold;
GF_DECLARE_RECORD(GfHold, gf_hold);

typedef struct {
    gint64 pid, uid;
    char *user;
    char *command;
    char *executable;   /* its name without the folder, or NULL */
    gboolean installed; /* only root can change that executable */
    gboolean blocked;   /* in uninterruptible sleep: state D */
    GfPlace place;
    gint64 job; /* in a job, unknown only if no slurmstepd is left to name a SLUID cgroup */
    char *step;
    char *container, *container_name;
    char *unit;
    GPtrArray *cgroups; /* outside jobs: those around it that a site can list */
    GPtrArray *holds;

    guint64 start_time; /* tells it from a later process with its pid */
} GfProcess;
GF_DECLARE_RECORD(GfProcess, gf_process);

/* Whether sshd's PAM stack has these modules. */
typedef struct {
    gboolean adopt;      /* pam_slurm_adopt */
    gboolean systemd;    /* pam_systemd */
    gboolean restricted; /* pam_slurm, pam_access or pam_listfile */
    char *systemd_file;  /* the file that loads pam_systemd */
} GfPam;
GF_DECLARE_RECORD(GfPam, gf_pam);

/* The container tools that can leave a job through a user's own systemd. */
typedef struct {
    char *podman;               /* where it is installed, or NULL */
    GPtrArray *apptainer_files; /* the settings of each copy that uses systemd */
    GPtrArray *lingering;       /* the users whose systemd always runs */
    gboolean user_systemd_masked;
} GfRootless;
GF_DECLARE_RECORD(GfRootless, gf_rootless);

typedef struct {
    gboolean has_systemd;
    char *slurmd_unit; /* the file that last sets Delegate=, else the unit file, else NULL */
    gboolean slurmd_delegated;
    GfPam *ssh;
    GfRootless *rootless; /* NULL in a snapshot from before it was read */
    GPtrArray *docker_users;
    gboolean lacks_groups;        /* it was captured without /etc/group */
    GPtrArray *container_daemons; /* GfProcess: rootless engines */
    char *plugin_dir;             /* where Slurm's GPU plugins are, or NULL if not found */
    GPtrArray *gpu_plugins;       /* "nvml" for gpu_nvml.so */
    char *slurmd_gpu_plugin;      /* the one that the running slurmd has loaded; NULL if not seen */
    char *slurmd_release;         /* of that plugin */
    gint64 cgroup_version;
    gint64 own_job; /* the job in which the audit itself ran */

    gboolean is_visited_by_job; /* --nodes submitted that job, only to look */
} GfHost;
GF_DECLARE_RECORD(GfHost, gf_host);

typedef enum {
    GF_SCAN_PROC,
    GF_SCAN_BPF,
} GfScan;

extern const char *const gf_scan_names[];

typedef struct {
    char *node; /* its name in Slurm, or its host name if it has none */
    GPtrArray *gpus;
    GPtrArray *device_files;
    GPtrArray *pci_devices;
    GPtrArray *holders; /* GfProcess */
    GfScan scan;
    gboolean sees_all;   /* no process was hidden from the scan */
    gboolean hides_gpus; /* AMD's driver has partitions that the reader's cgroup may not see */
    GfHost *host;
    GfFenceStatus *fence;      /* NULL if it has not been up since the machine booted */
    GfUseReport *use;          /* NULL unless gpufenced measures it, and root asks */
    char *driver;              /* the version of the GPUs' kernel module, if it has one */
    gint64 denied, would_deny; /* opens since the machine booted; only root knows */
} GfMachine;
GF_DECLARE_RECORD(GfMachine, gf_machine);

/* What to say of a machine that lacks `sees_all`. */
#define GF_PROCESSES_HIDDEN "not root, or no /proc, so other users' processes are hidden"

/* The GPU whose device this is, or NULL. */
GfGpu *gf_machine_gpu(const GfMachine *machine, const char *device);
const GfDeviceFile *gf_machine_file(const GfMachine *machine, const char *path);
/* Whether a GPU is cut into MIG instances, which Slurm then hands out in its place. */
gboolean gf_machine_is_split(const GfMachine *machine, const GfGpu *gpu);
/* Whether any of the machine's holders has a GPU open. */
gboolean gf_machine_is_held(const GfMachine *machine, const GfGpu *gpu);

/* "/dev/nvidia7 (0000:a1:00.0, GPU-4386...)" */
char *gf_gpu_describe(const GfGpu *gpu);

GfHold *gf_process_hold(const GfProcess *process, const char *device);
/* "job 17.batch", "container 4f2a9c01d3e7", "a login", "ollama.service" or "no job" */
char *gf_process_whereabouts(const GfProcess *process);
/* "pid 4242 (alice, python3) in job 17.batch" */
char *gf_process_describe(const GfProcess *process);

/* The N of /dev/nvidia-caps/nvidia-capN, or GF_UNKNOWN. */
gint64 gf_capability_minor(const char *file);
