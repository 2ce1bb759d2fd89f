/* Visits every open file in the kernel, and reports those that are watched devices. */
#include "abi/holders.h"
#include "abi/kernel.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, GF_MAX_WATCHED_DEVICES);
    __type(key, __u32);
    __type(value, __u8);
} watched SEC(".maps");

/* task->tgid is the outermost number, which means nothing to a reader in a PID namespace. */
static __u32 pid_for_reader(struct task_struct *task)
{
    struct task_struct *reader = (struct task_struct *)bpf_get_current_task();
    struct upid *entry = pid_at_level(task, BPF_CORE_READ(reader, thread_pid, level));
    return (__u32)BPF_CORE_READ(entry, nr);
}

SEC("iter/task_file")
int gf_find_holders(struct bpf_iter__task_file *context)
{
    struct task_struct *task = context->task;
    struct file *file = context->file;
    if (!task || !file)
        return 0;

    struct gf_open_device found = {.device = device_of(file)};
    if (!found.device || !bpf_map_lookup_elem(&watched, &found.device))
        return 0;
    found.pid = pid_for_reader(task);
    bpf_seq_write(context->meta->seq, &found, sizeof found);
    return 0;
}

char LICENSE[] SEC("license") = "GPL";
