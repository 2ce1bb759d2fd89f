/* What slurm.conf, gres.conf and cgroup.conf say. Every value keeps its place in its file. */
#pragma once

#include "model/release.h"
#include "model/source.h"

/* What an anonymized snapshot has in place of a value, or of an item of one. */
#define GF_ANONYMIZED "withheld"

typedef enum {
    GF_NO,
    GF_YES,
    GF_UNSURE,
} GfYesNo;

/* Key=Value. */
typedef struct {
    const char *key; /* as Slurm's manual spells it; an unknown key, as typed */
    const char *value;
    GfSpan span;
    guint value_start; /* in the file, at the opening quote if there is one */
    gboolean is_typed; /* the key takes a number or a boolean */
    gboolean refused;  /* Slurm would not take this value, or knows no such key */
} GfPair;

/* One logical line. On a record line such as NodeName=, the first pair owns the others. */
typedef struct {
    GfSpan span; /* without a final comment or line end */
    const GfSource *included;
    gboolean has_leftover; /* text that is no pair follows */
    guint pair_count;
    GfPair pairs[];
} GfStatement;

/* Something that Slurm refuses, or passes over. */
typedef struct {
    GfSpan span;
    const char *cause;
    const char *replacement; /* for the span, where the intent is plain; or NULL */
    GfRelease refused_from;  /* if not zero: older releases take it, and this site may run one */
    GfSpan other;            /* the setting that it clashes with; else the source is NULL */
    const char *unless;      /* what would make Slurm take it, that the files cannot show */
} GfProblem;

/* A NodeName line, with what it inherits from DEFAULT lines. */
typedef struct {
    const GfStatement *statement;
    GPtrArray *nodes; /* GfNode, in the line's order */
    const GfPair *gres_pair;
    GPtrArray *gres; /* GfGres */
    const char *features;
    GPtrArray *inherited; /* each GfPair that DEFAULT lines gave; NULL if none */
    gint64 sockets, cores_per_socket, threads_per_core; /* GF_UNKNOWN if it gives no CPU count */
    gint64 usable_cpus, usable_memory;      /* without what is set aside for the system; MiB */
    gint64 cpus_per_core;                   /* 1 where CPUs= counts cores */
    const GfPair *memory_pair, *state_pair; /* RealMemory and State, or NULL */
    const GfPair *restricted_cores;         /* RestrictedCoresPerGPU, or NULL */
} GfNodeSpec;

/* A Name= or NodeName= line of gres.conf. */
typedef struct {
    const GfStatement *statement;
    const GfPair *nodes; /* NULL: the line is for whichever node reads it */
    const char *name;    /* lower case; NULL if the line only sets AutoDetect */
    const char *type;
    const char *autodetect;
    const GfPair *file, *cores;
    GPtrArray *files;
    gboolean one_device; /* MultipleFiles: all the files make up one device */
    gint64 count;
    guint node_count;          /* how many of `nodes` slurm.conf declares */
    const char *unknown_nodes; /* a host list of the others, or NULL */
} GfGresRecord;

/* Nodes with the same NodeName line and the same gres.conf lines. Rules judge a group once. */
typedef struct {
    const GfNodeSpec *spec;
    GPtrArray *names;
    GPtrArray *records; /* GfGresRecord, in the order in which slurmd takes them */
} GfNodeGroup;

typedef struct {
    const char *name;
    const char *hostname;
    const GfNodeSpec *spec;
    GfNodeGroup *group;
} GfNode;

/* What a job gets that does not say, in MiB and CPUs. 0 where nothing is set. */
typedef struct {
    gint64 cpus_per_gpu;
    gint64 memory_per_gpu, memory_per_cpu, memory_per_node;
    gint64 max_memory_per_cpu;
} GfJobDefaults;

/* A limit that is not set, or that is set to UNLIMITED. */
#define GF_UNLIMITED G_MAXUINT32

/* The most that a partition's jobs get of one node, in MiB and CPUs. */
typedef struct {
    gint64 memory;                /* each job */
    gint64 cpus, cpus_per_socket; /* all together */
} GfJobLimits;

/* A partition's MaxTime, DefaultTime and OverTimeLimit, in minutes, or GF_UNLIMITED. */
typedef struct {
    gint64 longest, usual, grace;
} GfTimeLimits;

/* The settings in effect for a partition: its own, inherited, or the cluster's. Any may be NULL. */
typedef struct {
    const GfPair *whole_nodes; /* NULL too where select/linear is the release's default */
    const GfPair *one_user;    /* keeps a node for one user at a time */
    const GfPair *unit;        /* SelectTypeParameters */
    const GfPair *cpus_per_gpu, *memory_per_gpu;
    const GfPair *memory, *max_memory; /* each per CPU or per node */
    const GfPair *max_cpus, *max_cpus_per_socket;
    const GfPair *closed;          /* keeps an ordinary user's job from starting */
    const GfPair *zero_time;       /* a DefaultTime of 0 */
    const GfPair *sharing, *grace; /* OverSubscribe and OverTimeLimit */
} GfPartitionPairs;

typedef struct GfPartition {
    const GfStatement *statement;
    struct GfPartition *running; /* as the controller has it, if known to differ; else NULL */
    const char *name;
    const char *qos;
    gboolean up, is_default;
    GfJobDefaults defaults;                                 /* its own, else the cluster's */
    gboolean whole_nodes, whole_sockets, one_task_per_core; /* how it gives CPUs out */
    gboolean gives_all_memory; /* to a job that names no amount, for want of any default */
    GfJobLimits limits;
    GfTimeLimits times; /* as slurm.conf has them: `running` does not tell */
    GfPartitionPairs pairs;
    gboolean lacks_nodes; /* it names some that are not known, as by switch{} */
    gboolean shares_cpus; /* OverSubscribe=FORCE: a busy CPU can still take another job */
    gint64 forced_jobs;   /* the N of OverSubscribe=FORCE:N, which may be 1; else 0 */
    GPtrArray *nodes;     /* GfNode; shared between partitions of ALL nodes */
} GfPartition;

void gf_partition_free(gpointer partition);
/* Whether they give a job different amounts. Sets `pairs`, unless NULL, to the first such settings.
 */
gboolean gf_partitions_differ(const GfPartition *a, const GfPartition *b, const GfPair *pairs[2]);
/* What jobs in it really get. NULL for NULL. */
const GfPartition *gf_partition_in_effect(const GfPartition *partition);

/* One of the three files, with all that it includes. */
typedef struct {
    const GfSource *source; /* NULL if nothing is known of it */
    gboolean complete;      /* no part of it is missing, so what it omits has Slurm's default */
    GPtrArray *statements;
    GHashTable *values; /* key -> the last GfPair that stands alone on a line */
} GfConfFile;

typedef struct GfConfig GfConfig;
struct GfConfig {
    const GfConfig *whole; /* NULL unless this is a part of that: see gf_config_new_part() */
    GfRelease release;
    GfConfFile files[GF_ROLE_COUNT];
    GPtrArray *problems;
    guint problems_omitted;
    GPtrArray *ignored; /* GfProblem: Slurm starts, but as if the value were not there */

    GPtrArray *specs;
    GPtrArray *nodes;
    GHashTable *node_by_name;
    gboolean has_all_nodes;   /* no NodeName line is missing or was refused */
    GfSource *dynamic_source; /* NodeName lines for the controller's dynamic nodes, or NULL */
    GPtrArray *dynamic_lines; /* its GfStatement */
    GfSource *running_source; /* PartitionName lines for the controller's partitions, or NULL */
    GPtrArray *running_lines; /* its GfStatement */
    GPtrArray *partitions;
    GHashTable *partition_by_name;
    GPtrArray *gres_records;
    GPtrArray *shared_records; /* those without NodeName */
    GPtrArray *groups;

    GStringChunk *strings;
    guint64 names_expanded;
};

GfConfig *gf_config_new(GfRelease release);
/*
 * For some of `whole`'s GfNode, which have a gres.conf of their own that is yet to be read. It has
 * only those nodes and no `specs`, and borrows all else that slurm.conf and cgroup.conf say.
 */
GfConfig *gf_config_new_part(const GfConfig *whole, const GPtrArray *nodes);
void gf_config_free(GfConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfConfig, gf_config_free)

/* A copy that lives as long as the configuration. NULL for NULL. */
const char *gf_config_keep(GfConfig *config, const char *text);

/* Records a problem. Past a limit, it is only counted, and the result is NULL. */
GfProblem *gf_config_refuse(GfConfig *config, GfSpan span, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The same for a value that Slurm passes over. Past the limit, it is dropped. */
GfProblem *gf_config_ignore(GfConfig *config, GfSpan span, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The last pair with this key after the first, if Slurm takes its value. Otherwise NULL. */
const GfPair *gf_statement_find(const GfStatement *statement, const char *key);
/* The value of a pair, or NULL for NULL. */
const char *gf_pair_value(const GfPair *pair);
GfSpan gf_pair_value_span(const GfPair *pair);

const GfPair *gf_config_find(const GfConfig *config, GfRole role, const char *key);
const GfNode *gf_config_node(const GfConfig *config, const char *name);
/* The line's own pair with this key, else the one that it inherits, else NULL. */
const GfPair *gf_node_spec_find(const GfNodeSpec *spec, const char *key);
/* Whether its line stands for the controller's record, and is not in slurm.conf. */
gboolean gf_node_spec_is_dynamic(const GfNodeSpec *spec);

/* Slurm's booleans: yes, true, up, 1 and their opposites. GF_UNSURE for any other text. */
GfYesNo gf_config_parse_boolean(const char *text);

/* A comment that holds nothing but `key=value`, from its # to the value's end. FALSE if none. */
gboolean gf_config_find_commented(const GfSource *source, const char *key, GfSpan *span);
