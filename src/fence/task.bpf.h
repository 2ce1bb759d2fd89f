/* What the fence reads of a process: its cgroup, its namespaces and its name. */
#pragma once

#include "abi/places.h"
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
static __always_inline bool uses_freezer(const struct gf_config *settings)
{
    return bpf_core_enum_value_exists(enum cgroup_subsys_id, freezer_cgrp_id) &&
           settings->freezer_root;
}

static __always_inline struct cgroup_subsys_state *freezer_of(struct task_struct *task)
{
    struct css_set *set = BPF_CORE_READ(task, cgroups);
    struct cgroup_subsys_state **states = __builtin_preserve_access_index(&set->subsys[0]);
    struct cgroup_subsys_state *state = NULL;
    bpf_probe_read_kernel(&state, sizeof(void *),
                          states + bpf_core_enum_value(enum cgroup_subsys_id, freezer_cgrp_id));
    return state;
}

static __always_inline struct cgroup *slurm_cgroup(struct task_struct *task,
                                                   const struct gf_config *settings)
{
    if (!uses_freezer(settings))
        return BPF_CORE_READ(task, cgroups, dfl_cgrp);
    struct cgroup_subsys_state *state = freezer_of(task);
    return BPF_CORE_READ(state, cgroup);
}

/*
 * A number that no other cgroup has had, for that of the running task. Every open of a GPU pays for
 * each read here. The top bit keeps serial numbers apart from ids.
 */
static __always_inline __u64 identify_own_cgroup(struct task_struct *task,
                                                 const struct gf_config *settings)
{
    if (!uses_freezer(settings))
        return bpf_get_current_cgroup_id();
    /* From Linux 5.15 a cgroup's program may read the task directly, which saves three calls. */
    if (bpf_core_enum_value_exists(enum bpf_func_id___new, BPF_FUNC_task_pt_regs___new)) {
        struct cgroup_subsys_state **states = bpf_get_current_task_btf()->cgroups->subsys;
        return states[bpf_core_enum_value(enum cgroup_subsys_id, freezer_cgrp_id)]->serial_nr |
               1ULL << 63;
    }
    struct cgroup_subsys_state *state = freezer_of(task);
    return BPF_CORE_READ(state, serial_nr) | 1ULL << 63;
}

/* The cgroups nearest the root on the way to one. Those that it does not reach are NULL. */
struct ancestors {
    struct kernfs_node *nodes[GF_PLACE_DEPTH + 1];
};

/*
 * Only root can make the cgroups nearest the root; deeper ones may be a user's, and are never
 * looked at. Returns how far `cgroup` is below the root, or 0 if it is not.
 */
static __always_inline int find_ancestors(struct cgroup *cgroup, __u64 root,
                                          struct ancestors *found)
{
    *found = (struct ancestors){0};
    for (int depth = 0; depth < MAX_CGROUP_DEPTH; depth++) {
        struct kernfs_node *node = BPF_CORE_READ(cgroup, kn);
        if (BPF_CORE_READ(node, id) == root)
            return depth;
        *found = (struct ancestors){{node, found->nodes[0], found->nodes[1], found->nodes[2]}};
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return 0;
}

/* Returns whether the second name ends as Slurm's scope does. */
static __noinline bool read_place(struct cgroup *cgroup, __u64 root, struct gf_place *place)
{
    struct ancestors above;
    __builtin_memset(place, 0, sizeof *place);
    if (find_ancestors(cgroup, root, &above) == 0)
        return false;

    /* A read that fails, as it does of a missing level, leaves its name empty. */
    struct kernfs_node *first = above.nodes[0], *second = above.nodes[1], *third = above.nodes[2];
    const char *middle = BPF_CORE_READ(second, name);
    bpf_probe_read_kernel_str(place->names[0], GF_NAME_SIZE, BPF_CORE_READ(first, name));
    long size = bpf_probe_read_kernel_str(place->names[1], GF_NAME_SIZE, middle);
    bpf_probe_read_kernel_str(place->names[2], GF_NAME_SIZE, BPF_CORE_READ(third, name));

    char ending[sizeof SCOPE];
    return size >= (long)sizeof ending &&
           bpf_probe_read_kernel(ending, sizeof ending, middle + size - sizeof ending) == 0 &&
           STARTS_WITH(ending, SCOPE);
}

/* Where in its job a process is. */
enum position {
    IN_CONTAINER,  /* or in any other cgroup that is not Slurm's */
    IN_SLURMS_OWN, /* the job's cgroup itself, the extern step, or a step with a mark */
    IN_UNMARKED_STEP,
};

static __noinline enum position read_position(struct cgroup *cgroup, __u64 root, bool is_legacy)
{
    struct ancestors above;
    int depth = find_ancestors(cgroup, root, &above);
    if (depth <= GF_PLACE_DEPTH)
        return IN_SLURMS_OWN;
    struct kernfs_node *step = above.nodes[GF_PLACE_DEPTH];
    char name[sizeof "step_extern"];
    bpf_probe_read_kernel_str(name, sizeof name, BPF_CORE_READ(step, name));
    /* Under v1, Slurm puts no task below a step's cgroup, but the user may have. */
    if (!STARTS_WITH(name, "step_") || (is_legacy && depth > GF_PLACE_DEPTH + 1))
        return IN_CONTAINER;
    return STARTS_WITH(name, "step_extern") || (BPF_CORE_READ(step, mode) & GF_STEP_MARK)
               ? IN_SLURMS_OWN
               : IN_UNMARKED_STEP;
}

static __always_inline __u64 slurm_root(const struct gf_config *settings)
{
    return settings->freezer_root ? settings->freezer_root : settings->unified_root;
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
