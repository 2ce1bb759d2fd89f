/* The fence: who may open a GPU. One judgement serves each open(), and the scan of open files. */
#include "task.bpf.h"

enum {
    DENY,
    ALLOW
};

enum verdict {
    IGNORED, /* no GPU, or a process that the node needs or the site lists */
    GRANTED,
    SIGHTED,  /* the sighting says why, and whether it is denied */
    COUNTED,  /* the same, but a healthy job does it too, so it is only counted */
    FILTERED, /* the same, but Slurm's own filter denies it anyway */
};

struct question {
    struct task_struct *task;
    const struct gf_config *settings;
    __u32 kind; /* of the device */
    struct gf_sighting sighting;
    __u32 pid; /* the scan writes it with the sighting, as a struct gf_held_resources */
    struct gf_place place;
};

static __always_inline const struct gf_config *settings_for(__u32 device)
{
    __u32 only = 0, major = device >> GF_DEVICE_MINOR_BITS;
    const struct gf_config *settings = bpf_map_lookup_elem(&config, &only);
    return settings && settings->majors[major % GF_MAX_MAJORS] ? settings : NULL;
}

static __always_inline __u32 kind_of(const struct gf_config *settings, __u32 device)
{
    const __u32 *kind = bpf_map_lookup_elem(&devices, &device);
    if (kind)
        return *kind;
    for (int i = 0; i < GF_CLOSED_RANGES; i++)
        if (device >= settings->closed[i].first && device <= settings->closed[i].last)
            return GF_DEVICE_UNMANAGED;
    return GF_DEVICE_OPEN;
}

static __noinline bool grant_has(const struct gf_grant *grant, __u32 device)
{
    for (__u32 i = 0; i < GF_MAX_GRANT_DEVICES && i < grant->count; i++)
        if (grant->devices[i] == device)
            return true;
    return false;
}

static __always_inline bool is_owner(__u32 uid, __u32 device)
{
    return bpf_map_lookup_elem(&owners, &(struct gf_owner){uid, device});
}

static __always_inline enum verdict sight(struct question *question, __u16 why, bool denied)
{
    question->sighting.why = why;
    question->sighting.denied = denied;
    return SIGHTED;
}

static __always_inline enum verdict judge_in_job(struct question *question,
                                                 const struct gf_grant *grant)
{
    struct gf_sighting *sighting = &question->sighting;
    if (grant && grant_has(grant, sighting->device))
        return GRANTED;

    const struct gf_config *settings = question->settings;
    enum position position = read_position(slurm_cgroup(question->task, settings),
                                           slurm_root(settings), settings->freezer_root != 0);
    /* slurmstepd may be in a PID namespace that Slurm made for the job. */
    bool is_nodes_root =
        is_root(question->task) &&
        (position != IN_CONTAINER || !is_in_container(question->task, settings->pid_namespace));
    const __u32 *program = bpf_map_lookup_elem(&programs, &sighting->command);
    if (is_nodes_root && program && (*program & GF_PROGRAM_IN_JOB_AS_ROOT))
        return IGNORED;
    if (!grant) {
        sighting->job = job_number(&question->place);
        return sight(question, GF_WHY_NO_GRANT, false);
    }

    sighting->job = grant->job;
    __u32 flags = grant->flags;
    bool is_enforced = settings->mode == GF_WIRE_ENFORCE && !(flags & GF_GRANT_UNFENCED);
    /* The plugin did not see that step, so its numbers may be those of the whole node. */
    bool is_spared = position == IN_UNMARKED_STEP && (flags & GF_GRANT_BY_STEP) &&
                     (grant->count || (flags & GF_GRANT_ENDED));
    bool denied = !is_spared && (is_enforced || (flags & GF_GRANT_FENCED));
    /* Under PrologFlags=RunInJob, the site's epilog runs here. */
    if (flags & GF_GRANT_ENDED)
        return is_nodes_root ? IGNORED : sight(question, GF_WHY_JOB_ENDED, denied);
    if (is_spared && is_enforced)
        return sight(question, GF_WHY_UNMARKED_STEP, false);

    bool is_managed = question->kind == GF_DEVICE_MANAGED;
    sight(question,
          !is_managed    ? GF_WHY_UNMANAGED
          : grant->count ? GF_WHY_OTHER_GPU
                         : GF_WHY_NO_GPU,
          denied);
    if (is_managed && (flags & GF_GRANT_CONFINED) && (grant->count || !denied))
        return FILTERED;
    /* CUDA tries every GPU when it starts, so on a healthy node each GPU job would be logged. */
    return grant->count && !(flags & GF_GRANT_TELL_ALL) ? COUNTED : SIGHTED;
}

/* NVIDIA's container hook asks NVML from a child that is nobody. MPS servers run as the user. */
static __noinline bool is_forked_for_job(const struct question *question)
{
    struct task_struct *task = question->task;
    struct task_struct *parent = BPF_CORE_READ(task, real_parent);
    struct gf_command command;
    read_executable(parent, &command);
    const __u32 *program = bpf_map_lookup_elem(&programs, &command);
    if (!program || !is_root(parent) ||
        !shares_pids_with_node(parent, question->settings->pid_namespace))
        return false;
    /* Slurm's prolog gives an MPS server host numbers, which hold only if it sees every GPU. */
    return ((*program & GF_PROGRAM_FORKS_HELPERS) && is_system(question->sighting.uid)) ||
           ((*program & GF_PROGRAM_FORKS_SERVERS) && is_owner(question->sighting.uid, 0));
}

/* Whether the site lists the place, or one above it. Uses the place up. */
static __noinline bool is_listed(struct gf_place *place)
{
#pragma unroll
    for (int depth = GF_PLACE_DEPTH - 1; depth >= 0; depth--) {
        if (bpf_map_lookup_elem(&places, place))
            return true;
        __builtin_memset(place->names[depth], 0, GF_NAME_SIZE);
    }
    return false;
}

static __always_inline enum verdict judge_outside_jobs(struct question *question)
{
    const struct gf_config *settings = question->settings;
    struct gf_sighting *sighting = &question->sighting;
    struct task_struct *task = question->task;
    if (question->kind == GF_DEVICE_SET_ASIDE || bpf_map_lookup_elem(&users, &sighting->uid) ||
        is_forked_for_job(question) || is_listed(&question->place))
        return IGNORED;
    /* Under v1, systemd's units have cgroups only in the unified hierarchy. */
    if (settings->freezer_root) {
        read_place(BPF_CORE_READ(task, cgroups, dfl_cgrp), settings->unified_root,
                   &question->place);
        if (is_listed(&question->place))
            return IGNORED;
    }

    bool in_container = is_in_container(task, settings->pid_namespace);
    const __u32 *program = bpf_map_lookup_elem(&programs, &sighting->command);
    if (program && is_system(sighting->uid) &&
        (!in_container || (*program & GF_PROGRAM_IN_CONTAINER)))
        return IGNORED;
    if (is_root(task) ? !in_container
                      : settings->own_gpus && is_owner(sighting->uid, sighting->device))
        return sight(question, GF_WHY_ALLOWED, false);
    return sight(question, in_container ? GF_WHY_CONTAINER : GF_WHY_NO_JOB,
                 settings->mode == GF_WIRE_ENFORCE);
}

static __always_inline enum verdict judge(struct question *question, struct task_struct *task,
                                          const struct gf_config *settings, __u32 device)
{
    question->task = task;
    question->settings = settings;
    question->kind = kind_of(settings, device);
    if (question->kind == GF_DEVICE_OPEN)
        return IGNORED;
    question->sighting =
        (struct gf_sighting){.uid = BPF_CORE_READ(task, real_cred, uid.val), .device = device};
    read_command(task, &question->sighting.command);

    bool in_scope =
        read_place(slurm_cgroup(task, settings), slurm_root(settings), &question->place);
    const struct gf_grant *grant = bpf_map_lookup_elem(&grants, &question->place);
    if (grant || is_job(&question->place, in_scope))
        return judge_in_job(question, grant);
    return judge_outside_jobs(question);
}

static __noinline void record(const struct gf_sighting *sighting, __u32 pid)
{
    __u64 now = bpf_ktime_get_boot_ns();
    struct gf_tally *tally = bpf_map_lookup_elem(&sightings, sighting);
    if (tally) {
        __sync_fetch_and_add(&tally->count, 1);
        tally->last = now;
        tally->pid = pid;
    } else if (bpf_map_update_elem(&sightings, sighting, &(struct gf_tally){now, now, 1, pid},
                                   BPF_ANY) != 0) {
        __u32 *count = bpf_map_lookup_elem(&missed, &(__u32){0});
        if (count)
            __sync_fetch_and_add(count, 1);
    }
}

/* With `is_granted`, notes that it is. A function of its own, to keep the key off the main stack.
 */
static __noinline bool use_cache(__u64 cgroup, __u32 device, __u32 generation, bool is_granted)
{
    struct gf_cgroup_and_device key = {cgroup, device};
    if (is_granted)
        return bpf_map_update_elem(&granted, &key, &generation, BPF_ANY) == 0;
    const __u32 *known = bpf_map_lookup_elem(&granted, &key);
    return known && *known == generation;
}

SEC("cgroup/dev")
int gf_fence(struct bpf_cgroup_dev_ctx *request)
{
    /*
     * Container runtimes make device files that they never open, and anyone may see that one
     * exists.
     */
    __u32 type = request->access_type & 0xffff, access = request->access_type >> 16;
    if (type != BPF_DEVCG_DEV_CHAR || !(access & (BPF_DEVCG_ACC_READ | BPF_DEVCG_ACC_WRITE)))
        return ALLOW;
    __u32 device = request->major << GF_DEVICE_MINOR_BITS | request->minor;
    const struct gf_config *settings = settings_for(device);
    if (!settings)
        return ALLOW;

    /* Read before the other maps, so that what is cached from an old state is never current. */
    __u32 generation = *(const volatile __u32 *)&settings->generation;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the helper that returns a pointer needs
    // Linux 5.15.
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    __u64 cgroup = identify_own_cgroup(task, settings);
    if (use_cache(cgroup, device, generation, false))
        return ALLOW;

    struct question question;
    enum verdict verdict = judge(&question, task, settings, device);
    if (verdict == GRANTED)
        use_cache(cgroup, device, generation, true);
    if (verdict == GRANTED || verdict == IGNORED)
        return ALLOW;
    if (verdict == COUNTED)
        question.sighting =
            (struct gf_sighting){.why = GF_WHY_ONLY_COUNTED, .denied = question.sighting.denied};
    if (verdict != FILTERED && (settings->mode != GF_WIRE_OFF || question.sighting.denied))
        record(&question.sighting, pid_on_node(task, settings->pid_namespace));
    return question.sighting.denied ? DENY : ALLOW;
}

SEC("iter/task_file")
int gf_scan(struct bpf_iter__task_file *context)
{
    struct task_struct *task = context->task;
    struct file *file = context->file;
    if (!task || !file)
        return 0;
    __u32 device = device_of(file);
    const struct gf_config *settings = settings_for(device);
    if (!settings)
        return 0;

    struct question question;
    enum verdict verdict = judge(&question, task, settings, device);
    if (verdict == GRANTED || verdict == IGNORED)
        return 0;
    question.pid = pid_on_node(task, settings->pid_namespace);
    bpf_seq_write(context->meta->seq, &question.sighting, sizeof(struct gf_held_resources));
    return 0;
}

char LICENSE[] SEC("license") = "GPL";
