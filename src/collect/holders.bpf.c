/* Visits every open file in the kernel, and reports those that are watched devices. */
#include "holders-wire.h"

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define FILE_TYPE_MASK 0170000
#define CHARACTER_DEVICE 0020000
#define OPENED_AS_PATH 010000000

/* Only the members that are used. libbpf finds their offsets in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct inode {
    unsigned short i_mode;
    __u32 i_rdev;
};
struct file {
    struct inode *f_inode;
    unsigned int f_flags;
};
struct upid {
    int nr;
};
struct pid {
    unsigned int level;
    struct upid numbers[1];
};
struct task_struct {
    struct task_struct *group_leader;
    struct pid *thread_pid;
};
struct bpf_iter_meta {
    struct seq_file *seq;
};
struct bpf_iter__task_file {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
    struct file *file;
};
#pragma clang attribute pop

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
    __u64 level = BPF_CORE_READ(reader, thread_pid, level);
    char *pid = (char *)BPF_CORE_READ(task, group_leader, thread_pid);
    char *numbers = (char *)__builtin_preserve_access_index(&((struct pid *)pid)->numbers);
    struct upid *entry = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
    return (__u32)BPF_CORE_READ(entry, nr);
}

SEC("iter/task_file")
int gf_find_holders(struct bpf_iter__task_file *context)
{
    struct task_struct *task = context->task;
    struct file *file = context->file;
    if (!task || !file || (file->f_inode->i_mode & FILE_TYPE_MASK) != CHARACTER_DEVICE)
        return 0;

    struct gf_open_device found = {.device = file->f_inode->i_rdev};
    if (!bpf_map_lookup_elem(&watched, &found.device) || (file->f_flags & OPENED_AS_PATH))
        return 0;
    found.pid = pid_for_reader(task);
    bpf_seq_write(context->meta->seq, &found, sizeof found);
    return 0;
}

char LICENSE[] SEC("license") = "GPL";
