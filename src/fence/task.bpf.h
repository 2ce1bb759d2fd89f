/* What the fence reads of a process: its cgroup, its namespaces and its name. */
#pragma once

#include "../ledger/places.h"
#include "maps.bpf.h"

#define MAX_CGROUP_DEPTH 64
#define MAX_PID_NAMESPACES 8
#define FIRST_USER_UID 1000
#define NOBODY_UID 65534
#define SCOPE "slurmstepd.scope"
#define SLUID_LENGTH 14
#define MAX_JOB_DIGITS 10

#define STARTS_WITH(text, start) starts_with(text, start, sizeof(start) - 1)

static __always_inline bool starts_with(const char *text, const char *start, int length)
{
    for (int i = 0; i < length; i++)
        if (text[i] != start[i])
            return false;
    return true;
}

/* Under v1 a job always has a freezer cgroup, but a devices one only if Slurm confines it. */
static __always_inline struct cgroup *slurm_cgroup(struct task_struct *task,
                                                   const struct gf_config *settings)
{
    if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, freezer_cgrp_id) ||
        !settings->freezer_root)
        return BPF_CORE_READ(task, cgroups, dfl_cgrp);
    struct css_set *set = BPF_CORE_READ(task, cgroups);
    struct cgroup_subsys_state **states = __builtin_preserve_access_index(&set->subsys[0]);
    struct cgroup_subsys_state *state = NULL;
    bpf_probe_read_kernel(&state, sizeof(void *),
                          states + bpf_core_enum_value(enum cgroup_subsys_id, freezer_cgrp_id));
    return BPF_CORE_READ(state, cgroup);
}

/* What read_place() finds, besides the names. */
enum {
    IN_SCOPE = 1 << 0,         /* the second name ends as Slurm's scope does */
    IN_SLURMS_OWN = 1 << 1,    /* there is no fourth name, or it is a step's */
    IN_UNMARKED_STEP = 1 << 2, /* other than the extern step */
    BELOW_STEP = 1 << 3,       /* there is a fifth name */
};

/*
 * Reads the names nearest the root. Only root can make those; deeper ones may be a user's, and are
 * never looked at.
 */
static __noinline __u32 read_place(struct cgroup *cgroup, __u64 root, struct gf_place *place)
{
    struct kernfs_node *first = NULL, *second = NULL, *third = NULL, *fourth = NULL;
    __u32 found = 0;
    __builtin_memset(place, 0, sizeof *place);
    for (int depth = 0;; depth++) {
        struct kernfs_node *node = BPF_CORE_READ(cgroup, kn);
        if (depth == MAX_CGROUP_DEPTH)
            return 0;
        if (BPF_CORE_READ(node, id) == root) {
            found = depth > GF_PLACE_DEPTH + 1 ? BELOW_STEP : 0;
            break;
        }
        fourth = third;
        third = second;
        second = first;
        first = node;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }

    /* A read that fails, as it does of a missing level, leaves its name empty. */
    char *name = place->names[0];
    bpf_probe_read_kernel_str(name, GF_NAME_SIZE, BPF_CORE_READ(fourth, name));
    if (!name[0] || STARTS_WITH(name, "step_"))
        found |= IN_SLURMS_OWN;
    if (STARTS_WITH(name, "step_") && !STARTS_WITH(name, "step_extern") &&
        !(BPF_CORE_READ(fourth, mode) & GF_STEP_MARK))
        found |= IN_UNMARKED_STEP;

    const char *middle = BPF_CORE_READ(second, name);
    long size = bpf_probe_read_kernel_str(place->names[1], GF_NAME_SIZE, middle);
    if (size >= (long)sizeof SCOPE &&
        bpf_probe_read_kernel(name, sizeof SCOPE, middle + size - sizeof SCOPE) == 0 &&
        STARTS_WITH(name, SCOPE))
        found |= IN_SCOPE;

    /* Its room has served the two tests above, to spare the stack. */
    __builtin_memset(name, 0, GF_NAME_SIZE);
    bpf_probe_read_kernel_str(name, GF_NAME_SIZE, BPF_CORE_READ(first, name));
    bpf_probe_read_kernel_str(place->names[2], GF_NAME_SIZE, BPF_CORE_READ(third, name));
    return found;
}

/* v2: SLICE/NODE_slurmstepd.scope/JOB. v1: slurm_NODE/uid_U/JOB. JOB is job_N, or a SLUID. */
static __always_inline bool is_job(const struct gf_place *place, bool in_scope)
{
    const char *job = place->names[2];
    if (in_scope && job[0] == 's')
        return job[SLUID_LENGTH - 1] && !job[SLUID_LENGTH];
    return STARTS_WITH(job, "job_") && (in_scope || (STARTS_WITH(place->names[0], "slurm") &&
                                                     STARTS_WITH(place->names[1], "uid_")));
}

/* 0 for a SLUID. */
static __always_inline __u32 job_number(const struct gf_place *place)
{
    const char *digits = place->names[2] + sizeof "job_" - 1;
    __u32 number = 0;
    for (int i = 0; i < MAX_JOB_DIGITS && place->names[2][0] == 'j' && digits[i]; i++)
        number = number * 10 + (digits[i] - '0');
    return number;
}

static __always_inline struct pid_namespace *own_pid_namespace(struct task_struct *task)
{
    struct upid *innermost = pid_at_level(task, BPF_CORE_READ(task, thread_pid, level));
    return BPF_CORE_READ(innermost, ns);
}

static __always_inline bool shares_pids_with_node(struct task_struct *task, __u32 node)
{
    struct pid_namespace *namespace = own_pid_namespace(task);
    return BPF_CORE_READ(namespace, ns.inum) == node;
}

/* A hardened service has mounts of its own too, but the node's root folder and PIDs. */
static __noinline bool is_in_container(struct task_struct *task, __u32 node)
{
    struct pid_namespace *namespace = own_pid_namespace(task);
    struct task_struct *init = BPF_CORE_READ(namespace, child_reaper);
    return BPF_CORE_READ(namespace, ns.inum) != node ||
           BPF_CORE_READ(task, fs, root.dentry) != BPF_CORE_READ(init, fs, root.dentry);
}

static __noinline __u32 pid_on_node(struct task_struct *task, __u32 node)
{
    __u64 levels = BPF_CORE_READ(task, thread_pid, level);
    for (__u64 level = 0; level < MAX_PID_NAMESPACES && level <= levels; level++) {
        struct upid *number = pid_at_level(task, level);
        if (BPF_CORE_READ(number, ns, ns.inum) == node)
            return (__u32)BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline void read_command(struct task_struct *task, struct gf_command *command)
{
    __builtin_memset(command, 0, sizeof *command);
    BPF_CORE_READ_STR_INTO(&command->name, task, group_leader, comm);
}

/* Unlike the command, this is not the name of a link through which a setuid program was run. */
static __always_inline void read_executable(struct task_struct *task, struct gf_command *command)
{
    __builtin_memset(command, 0, sizeof *command);
    bpf_probe_read_kernel_str(command->name, sizeof command->name,
                              BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
}

static __always_inline bool is_root(struct task_struct *task)
{
    return BPF_CORE_READ(task, real_cred, euid.val) == 0;
}

static __always_inline bool is_system(__u32 uid)
{
    return uid < FIRST_USER_UID || uid == NOBODY_UID;
}
