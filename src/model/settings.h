/* The site's choices in gpufence.conf. */
#pragma once

#include "model/node/machine.h"
#include "model/submit.h"

#define GF_SETTINGS_PATH "/etc/gpufence/gpufence.conf"

/* Each user's containers get a block of this many ids. */
#define GF_IDS_BLOCK 65536
/* The range of ids that blocks can have. Above it are nfsnobody and the error value. */
#define GF_IDS_LOWEST G_GINT64_CONSTANT(0x20000)
#define GF_IDS_HIGHEST G_GINT64_CONSTANT(0xfffeffff)

#define GF_DEFAULT_SHARE_CPUS 2
#define GF_DEFAULT_SHARE_MEMORY 4096

/* The least that makes a GPU usable. */
typedef struct {
    char *partition; /* NULL for the site's default */
    gint64 cpus;
    gint64 memory; /* MiB */
} GfShare;
GF_DECLARE_RECORD(GfShare, gf_share);

typedef struct {
    char *rule;
    char *nodes; /* NULL: all */
} GfSilence;
GF_DECLARE_RECORD(GfSilence, gf_silence);

/* A card that is not Slurm's to manage. */
typedef struct {
    char *gpu;   /* its UUID, PCI address or device file */
    char *nodes; /* NULL: all */
} GfSetAside;
GF_DECLARE_RECORD(GfSetAside, gf_set_aside);

/* Which jobs are told that they were denied a GPU. */
typedef enum {
    GF_TELL_WITHOUT_GPUS,
    GF_TELL_ALL,
    GF_TELL_NONE,
} GfTelling;
extern const char *const gf_telling_names[];

/* The [docker] group. */
typedef struct {
    char *engine;  /* its socket. NULL: the guard is off */
    char *user;    /* as whom the guard reads requests; NULL for the default */
    char *runtime; /* to which ours hands over; likewise */
    gboolean refuses_builds;
    gboolean host_network, infiniband;
    gint64 first_id, last_id;      /* reserved for containers; unknown: the default */
    gint64 keep_days;              /* for a container whose job has ended; unknown: the default */
    gint64 disk_mib, disk_percent; /* of the engine's disk, for each user; at most one is known */
} GfGuardSettings;
GF_DECLARE_RECORD(GfGuardSettings, gf_guard_settings);

/* The [health] group. */
typedef struct {
    gboolean drain;
    GPtrArray *rules;              /* whose errors drain; none for all */
    gint64 max_nodes, max_percent; /* at most one is known */
} GfHealthSettings;
GF_DECLARE_RECORD(GfHealthSettings, gf_health_settings);

/* The [idle] group, or [shards]. Times are in seconds, and unknown for the default. */
typedef struct {
    gint64 after; /* only under [idle]; 0 for never */
    gboolean cancel;
    gint64 grace;
    GPtrArray *exempt_users, *exempt_accounts, *exempt_qos, *exempt_partitions;
    GPtrArray *exempt_reservations;
} GfUseSettings;
GF_DECLARE_RECORD(GfUseSettings, gf_use_settings);

/* A listed cgroup is at most this far below the root. */
#define GF_LISTED_CGROUP_DEPTH 3

typedef struct {
    GPtrArray *shares;
    gboolean has_cpus_option, has_memory_option; /* the command line set `shares`; not stored */
    GPtrArray *submit;                           /* GfSubmitRules */
    GPtrArray *silences;
    GPtrArray *set_aside;
    GPtrArray *expected_users, *expected_units, *expected_containers, *expected_cgroups;

    char *boot_mode; /* of the fence; NULL for the default */
    gboolean own_gpus, nvidia_drm;
    gboolean kill_leftovers;           /* all that are in an ended job's cgroup */
    gboolean kill_computing_leftovers; /* under enforce, those of them that compute */
    GfTelling tell_jobs;
    gboolean hides_stranding; /* from the jobs that cause it */

    GfUseSettings *idle, *shards; /* or NULL */
    GfHealthSettings *health;     /* or NULL */
    GfGuardSettings *guard;       /* or NULL */
} GfSettings;
GF_DECLARE_RECORD(GfSettings, gf_settings);

/* What gpufence.conf sets in a partition, or for NULL the site. GF_UNKNOWN where it sets none. */
GfShare gf_settings_own_share(const GfSettings *settings, const char *partition);

/* Whether `name`, which is a UUID, a PCI address or a device file, is set aside on a node. */
gboolean gf_settings_sets_aside(const GfSettings *settings, const char *node, const char *name);
gboolean gf_settings_sets_gpu_aside(const GfSettings *settings, const char *node, const GfGpu *gpu);

/* Whether a job is told at its end of the GPUs that it stranded. */
gboolean gf_settings_tells_of_stranding(const GfSettings *settings);

/* In seconds, with the defaults. The first is 0 if no GPU is ever idle. */
gint64 gf_settings_idle_after(const GfSettings *settings);
gint64 gf_settings_idle_grace(const GfSettings *settings);
gint64 gf_settings_shard_grace(const GfSettings *settings);
