/* What the BPF programs use of the kernel's types. libbpf finds their layout in the running one. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define FILE_TYPE_MASK 0170000
#define CHARACTER_DEVICE 0020000
#define OPENED_AS_PATH 010000000

enum cgroup_subsys_id {
    freezer_cgrp_id
};

/* libbpf passes over what follows three underscores. This helper came in Linux 5.15. */
enum bpf_func_id___new {
    BPF_FUNC_task_pt_regs___new
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct inode {
    unsigned short i_mode;
    __u32 i_rdev;
};
struct qstr {
    const unsigned char *name;
};
struct dentry {
    struct qstr d_name;
};
struct path {
    struct dentry *dentry;
};
struct file {
    struct path f_path;
    struct inode *f_inode;
    unsigned int f_flags;
};
struct mm_struct {
    struct file *exe_file;
};
struct fs_struct {
    struct path root;
};
struct ns_common {
    unsigned int inum;
};
struct pid_namespace {
    struct task_struct *child_reaper;
    struct ns_common ns;
};
struct upid {
    int nr;
    struct pid_namespace *ns;
};
struct pid {
    unsigned int level;
    struct upid numbers[1];
};
typedef struct {
    __u32 val;
} kuid_t;
struct cred {
    kuid_t uid;
    kuid_t euid;
};
struct kernfs_node {
    const char *name;
    unsigned short mode;
    __u64 id;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
    __u64 serial_nr;
};
struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};
struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
};
struct task_struct {
    struct task_struct *group_leader;
    struct task_struct *real_parent;
    struct pid *thread_pid;
    const struct cred *real_cred;
    struct mm_struct *mm;
    struct fs_struct *fs;
    struct css_set *cgroups;
    char comm[16];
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

/* The number of the character device that a file gives access to, or 0. */
static __always_inline __u32 device_of(const struct file *file)
{
    if ((file->f_inode->i_mode & FILE_TYPE_MASK) != CHARACTER_DEVICE ||
        (file->f_flags & OPENED_AS_PATH))
        return 0;
    return file->f_inode->i_rdev;
}

/*
 * A process has a number in its own PID namespace, and in each around that. Level 0 is outermost.
 */
static __always_inline struct upid *pid_at_level(struct task_struct *task, __u64 level)
{
    char *pid = (char *)BPF_CORE_READ(task, group_leader, thread_pid);
    char *numbers = (char *)__builtin_preserve_access_index(&((struct pid *)pid)->numbers);
    return (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
}
