/* What ties a container to a job. Root writes it, so the runtime needs nothing from a client. */
#pragma once

#include "abi/places.h"
#include "base/record.h"

/* A process in a job, as the kernel described it when it called the guard. */
typedef struct {
    char *node;
    gint64 job, uid, gid;
    GPtrArray *groups;      /* numbers */
    char *cgroup;           /* the job's */
    GPtrArray *controllers; /* under cgroup v1: those by which Slurm confines the job */
    GPtrArray *limits;      /* the hard ones, in the kernel's order: numbers, or "unlimited" */
    char *imex_device;      /* MAJOR:MINOR of its IMEX channel, or NULL */
} GfCaller;
GF_DECLARE_RECORD(GfCaller, gf_caller);

/* A file or folder of the node's, in a container. */
typedef struct {
    char *source, *target;
    gboolean read_only;
    gboolean make_source; /* as a folder, if it is missing */
} GfBind;
GF_DECLARE_RECORD(GfBind, gf_bind);

typedef struct {
    char *container; /* its whole id */
    GfCaller *caller;
    GPtrArray *gpus;           /* the device of each */
    char *driver_capabilities; /* for NVIDIA's toolkit, or NULL */
    GPtrArray *binds;
    GPtrArray *unfilled;    /* the targets of volumes that are not to get the image's files */
    gboolean as_image_user; /* else as the caller, with the node's ids */
    gboolean infiniband;
    gboolean builds;           /* it runs a `docker build`, and has no image */
    gboolean has_network_plan; /* FALSE for an earlier release's, which the engine connects */
    char *runtime;             /* the site's choice when the container was made, or NULL */
} GfLease;
GF_DECLARE_RECORD(GfLease, gf_lease);

gboolean gf_caller_has_group(const GfCaller *caller, gint64 gid);
/* The hard limit on a resource such as "nofile", in any letter case. FALSE if there is no such. */
gboolean gf_caller_limit(const GfCaller *caller, const char *name, guint64 *limit);
/* In the kernel's order, and then NULL. */
extern const char *const gf_limit_names[];

/* The cgroup, below the job's, that holds the container's own. */
char *gf_lease_cgroup(const GfLease *lease);

gboolean gf_is_container_id(const char *text);
