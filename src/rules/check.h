/* What a rule sees, and how it reports. */
#pragma once

#include "model/node/node-view.h"
#include "rules/rules.h"

struct GfCheck {
    const GfSnapshot *snapshot;
    const GfConfig *config;
    const GfCluster *cluster; /* may be NULL */
    const GfClusterIndex *index;
    const GfNodeView *view;     /* NULL if no machine was looked at */
    const GPtrArray *gpu_nodes; /* the name of each node that any of the evidence gives a GPU */

    GHashTable *examined; /* the nodes that have a snapshot of their own */
    GHashTable *fenced;   /* those whose own snapshots show the fence enforced */

    const GPtrArray *machines; /* a snapshot of each machine */

    /* Among several nodes' snapshots, which nodes this one speaks for. Each may be NULL. */
    const char *only;
    GHashTable *others;      /* not these */
    const GPtrArray *origin; /* where a finding that names no node comes from */

    const GfRule *rule;
    GfAudit *audit;
    GHashTable *folded;   /* the findings so far, by rule, severity and message */
    GHashTable *silenced; /* the nodes on which the site has silenced the rule, or NULL */
    gboolean all_silenced;
    GfFinding *discarded;
    gboolean has_spoken; /* this run of the rule has reported or skipped */
};

/*
 * Reports on some nodes; NULL or none for the cluster as a whole. Reports with the same message
 * fold into one finding, so a message names its nodes only as GF_NODES. The result is never NULL,
 * and is for the caller to add evidence and a fix to.
 */
GfFinding *gf_check_report(GfCheck *check, GfSeverity severity, const GPtrArray *nodes,
                           const char *format, ...) G_GNUC_PRINTF(4, 5);
/* The same, on one node. */
GfFinding *gf_check_report_on(GfCheck *check, GfSeverity severity, const char *node,
                              const char *format, ...) G_GNUC_PRINTF(4, 5);

/*
 * Reports a leak. The nodes on which the fence closes it get a finding of their own, with `closed`
 * as its message and `lesser` as its severity. The result is that one only if there are no others.
 */
GfFinding *gf_check_report_leak(GfCheck *check, GfSeverity severity, const GPtrArray *nodes,
                                const char *message, GfSeverity lesser, const char *closed);
gboolean gf_check_is_fenced(const GfCheck *check, const char *node);

#define GF_SKIP_PART_MISSING "a part of slurm.conf is missing"
/* Says that the rule, or a part of it, could not be checked. */
void gf_check_skip(GfCheck *check, const char *reason);

/* Why some of these GfNeeds are not met, or NULL if all are. */
const char *gf_check_lack(const GfCheck *check, guint needs);

/* Why the rule cannot pass, though it has run; or NULL. */
const char *gf_check_gap(const GfCheck *check);

/*
 * Whether there are GPU nodes, or the files expect dynamic ones and no input shows any. If that is
 * not known, skips the rule too.
 */
gboolean gf_check_has_gpu_nodes(GfCheck *check);

/* Skips a rule that judges nodes one by one, if there may be dynamic nodes that no input shows. */
void gf_check_skip_unseen_nodes(GfCheck *check);

/* Whether the site has silenced the rule there, or the node is another snapshot's to judge. */
gboolean gf_check_is_silenced(const GfCheck *check, const char *node);

/* Marks a fix as one that kills GPU jobs, and names those now on the nodes. */
void gf_check_warn_of_drain(const GfCheck *check, GfFinding *finding, const GPtrArray *nodes);

/* Quotes a problem, and what it clashes with. Adds its replacement, if any, as an edit. */
void gf_finding_add_problem(GfFinding *finding, const GfProblem *problem, const char *remark);

/* Quotes the setting by which a partition gives out whole nodes, and says how to change it. */
void gf_finding_add_whole_nodes(GfFinding *finding, const GfPartition *partition);

/* An array that borrows one name. */
GPtrArray *gf_one_node(const char *name);

/* The rules, by the file that has them. */

/* validity.c */
void gf_rule_config_invalid(GfCheck *check);
void gf_rule_config_ignored(GfCheck *check);
void gf_rule_config_obsolete(GfCheck *check);
void gf_rule_config_not_applied(GfCheck *check);
void gf_rule_evidence_incomplete(GfCheck *check);
/* confinement.c */
void gf_rule_devices_unconstrained(GfCheck *check);
void gf_rule_cores_unconstrained(GfCheck *check);
void gf_rule_memory_unconstrained(GfCheck *check);
void gf_rule_cgroup_plugin_wrong(GfCheck *check);
/* defaults.c, unshared.c, unreachable.c, affinity.c */
void gf_rule_default_too_large(GfCheck *check);
void gf_rule_memory_undeclared(GfCheck *check);
void gf_rule_default_takes_node(GfCheck *check);
void gf_rule_partition_exclusive(GfCheck *check);
void gf_rule_gpu_unreachable(GfCheck *check);
void gf_rule_gpu_affinity_wrong(GfCheck *check);
/* scheduling.c */
void gf_rule_memory_unscheduled(GfCheck *check);
void gf_rule_jobs_untracked(GfCheck *check);
void gf_rule_partition_open(GfCheck *check);
/* sharing.c */
void gf_rule_shared_cores_harmful(GfCheck *check);
void gf_rule_shared_cores_no_grace(GfCheck *check);
/* unmanaged.c, missing.c */
void gf_rule_gpu_unmanaged(GfCheck *check);
void gf_rule_gpu_missing(GfCheck *check);
void gf_rule_gres_type_mismatch(GfCheck *check);
void gf_rule_gres_without_file(GfCheck *check);
/* out-of-service.c, unregistered.c, odd-count.c */
void gf_rule_node_out_of_service(GfCheck *check);
void gf_rule_gpu_unregistered(GfCheck *check);
void gf_rule_gpu_count_odd(GfCheck *check);
/* gres-lines.c */
void gf_rule_gres_type_unlisted(GfCheck *check);
void gf_rule_gres_unknown_node(GfCheck *check);
void gf_rule_gres_duplicate_file(GfCheck *check);
void gf_rule_gres_cores_wrong(GfCheck *check);
void gf_rule_gpu_no_consume(GfCheck *check);
/* gpu-parts.c */
void gf_rule_mig_files_wrong(GfCheck *check);
void gf_rule_mig_layout_changed(GfCheck *check);
void gf_rule_shard_mismatch(GfCheck *check);
/* hardware.c */
void gf_rule_autodetect_unavailable(GfCheck *check);
void gf_rule_fake_gpus(GfCheck *check);
void gf_rule_gpu_off_bus(GfCheck *check);
void gf_rule_gpu_numbers_differ(GfCheck *check);
/* holders.c */
void gf_rule_gpu_trespass(GfCheck *check);
void gf_rule_container_escaped(GfCheck *check);
void gf_rule_process_leftover(GfCheck *check);
void gf_rule_gpu_idle(GfCheck *check);
void gf_rule_shard_over_memory(GfCheck *check);
/* Adds a fact that names who has a GPU open. Expected holders are left out. */
void gf_finding_add_holders(GfFinding *finding, const GfGpuUse *use);
/* double-booking.c, defects.c, stranded.c, sockets.c */
void gf_rule_gpu_double_booked(GfCheck *check);
void gf_rule_slurm_known_defect(GfCheck *check);
void gf_rule_gpu_stranded(GfCheck *check);
void gf_rule_gpu_socket_starved(GfCheck *check);
/* host.c */
void gf_rule_docker_group(GfCheck *check);
void gf_rule_container_leaves_job(GfCheck *check);
void gf_rule_container_daemon_shared(GfCheck *check);
void gf_rule_ssh_outside_job(GfCheck *check);
void gf_rule_audit_confined(GfCheck *check);
void gf_rule_slurmd_not_delegated(GfCheck *check);
/* unchecked.c, peers.c */
void gf_rule_node_unchecked(GfCheck *check);
void gf_rule_files_differ(GfCheck *check);
void gf_rule_driver_differs(GfCheck *check);
void gf_rule_fence_differs(GfCheck *check);
/* reserve.c, undercharged.c */
void gf_rule_reserve_unwired(GfCheck *check);
void gf_rule_reserve_undercharged(GfCheck *check);
/* fence.c */
void gf_rule_fence_incomplete(GfCheck *check);
void gf_rule_plugin_unloadable(GfCheck *check);
/* weights.c */
void gf_rule_shared_cores_uneven(GfCheck *check);
