/*
 * The fence's maps. They stay pinned across upgrades, so their layout is a stored format: a change
 * needs a new GF_PINNED_MAPS, and a loader that carries the old grants over.
 */
#pragma once

#include <linux/types.h>

#define GF_DEVICE_MINOR_BITS 20
#define GF_NVIDIA_MAJOR 195
#define GF_MAX_MAJORS 512
#define GF_MAX_DEVICES 4096
#define GF_MAX_GRANTS 4096
#define GF_MAX_GRANT_DEVICES 256
#define GF_MAX_LISTED 1024
#define GF_MAX_SIGHTINGS 4096
#define GF_CLOSED_RANGES 3
#define GF_COMMAND_SIZE 16
#define GF_NAME_SIZE 80 /* docker-ID.scope fits, and three fit the BPF stack */
/* Under cgroup v1 and v2 alike, a job's cgroup is this far below the root. */
#define GF_PLACE_DEPTH 3

/* The same numbers as GfMode. */
enum {
    GF_WIRE_OFF,
    GF_WIRE_AUDIT,
    GF_WIRE_ENFORCE
};

struct gf_config {
    __u64 unified_root; /* cgroup ids */
    __u64 freezer_root; /* 0 under cgroup v2 */
    __u32 generation;   /* rises after the other maps are written, and so empties `granted` */
    __u32 mode;
    __u32 pid_namespace; /* the node's own */
    __u32 own_gpus;
    struct {
        __u32 first, last;
    } closed[GF_CLOSED_RANGES]; /* numbers that can only be GPUs', present or to come */
    __u8 majors[GF_MAX_MAJORS]; /* whether any GPU has this major number */
};

/* The values of `devices`. */
enum {
    GF_DEVICE_OPEN, /* in a closed range, yet no GPU of ours */
    GF_DEVICE_MANAGED,
    GF_DEVICE_UNMANAGED,
    GF_DEVICE_SET_ASIDE,
};

/* The first names of a cgroup's path. Names, since Slurm remakes a job's cgroup between steps. */
struct gf_place {
    char names[GF_PLACE_DEPTH][GF_NAME_SIZE];
};

enum {
    GF_GRANT_FENCED = 1 << 0, /* see GfStanding */
    GF_GRANT_UNFENCED = 1 << 1,
    GF_GRANT_CONFINED = 1 << 2,
    GF_GRANT_ENDED = 1 << 3,
    GF_GRANT_BY_STEP = 1 << 4,  /* a step without GF_STEP_MARK is left to Slurm */
    GF_GRANT_TELL_ALL = 1 << 5, /* record what it tries of other GPUs, though it has its own */
};

struct gf_grant {
    __u32 job, uid, flags, count;
    char node[GF_NAME_SIZE];
    __u32 devices[GF_MAX_GRANT_DEVICES];
};

/* A user has a job with this device. Device 0 stands for any. The value is when it was put. */
struct gf_owner {
    __u32 uid, device;
};

struct gf_cgroup_and_device {
    __u64 cgroup, device;
};

struct gf_command {
    char name[GF_COMMAND_SIZE];
};

/* The values of `programs`, each of which may open GPUs under a system account outside jobs. */
enum {
    GF_PROGRAM_IN_CONTAINER = 1 << 0,
    GF_PROGRAM_IN_JOB_AS_ROOT = 1 << 1,
    GF_PROGRAM_FORKS_HELPERS = 1 << 2, /* under a system account */
    GF_PROGRAM_FORKS_SERVERS = 1 << 3, /* under the account of a job's user */
};

enum {
    GF_WHY_ALLOWED,
    GF_WHY_NO_GRANT,
    GF_WHY_NO_GPU,
    GF_WHY_OTHER_GPU,
    GF_WHY_UNMANAGED,
    GF_WHY_JOB_ENDED,
    GF_WHY_NO_JOB,
    GF_WHY_CONTAINER,
    GF_WHY_UNMARKED_STEP,
    GF_WHY_ONLY_COUNTED, /* all such opens share one key, which names nobody */
};

/* An open that is worth recording. Like ones share a key, so a flood costs a counter. */
struct gf_sighting {
    __u32 uid, job, device;
    __u16 why, denied;
    struct gf_command command;
};

struct gf_tally {
    __u64 first, last; /* nanoseconds since boot */
    __u32 count, pid;
};

/* What the scan writes for each open descriptor that the fence would record. */
struct gf_held_resources {
    struct gf_sighting sighting;
    __u32 pid;
};
