#include "host/process.h"

#include "base/text.h"
#include "host/cgroup.h"
#include "host/docker.h"
#include "host/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* In /proc/PID/stat, counting from the state, which follows the command. */
#define START_TIME_FIELD 19

const GfProcessReader gf_process_reader_bare = {.root = ""};

void gf_process_reader_init(GfProcessReader *reader, const char *root)
{
    g_autoptr(GfProcess) init = gf_record_new(&gf_process_type);
    g_autofree char *cgroups = gf_root_read(root, "/proc/1/cgroup");
    g_free(gf_cgroup_classify(cgroups ? cgroups : "", NULL, init));
    *reader = (GfProcessReader){root, gf_accounts_new(root), g_steal_pointer(&init->container)};
}

void gf_process_reader_clear(GfProcessReader *reader)
{
    gf_accounts_free(reader->accounts);
    g_free(reader->outer_container);
}

static guint64 read_start_time(const char *root, gint64 pid)
{
    g_autofree char *stat = gf_root_read(root, "/proc/%" PRId64 "/stat", pid);
    /* The command before it may itself hold blanks and parentheses. */
    const char *after_command = stat ? g_strrstr(stat, ") ") : NULL;
    g_auto(GStrv) fields = g_strsplit(after_command ? after_command + 2 : "", " ", -1);
    if (g_strv_length(fields) <= START_TIME_FIELD)
        return 0;
    return g_ascii_strtoull(fields[START_TIME_FIELD], NULL, 10);
}

gboolean gf_process_is_alive(const char *root, const GfProcess *process)
{
    return read_start_time(root, process->pid) == process->start_time;
}

static void read_executable(const char *root, GfProcess *process)
{
    g_autofree char *link = gf_root_path(root, "/proc/%" PRId64 "/exe", process->pid);
    process->executable = gf_root_link_name(link, "%s", "");
    /* A daemon goes on running its old file after an upgrade. */
    if (process->executable && g_str_has_suffix(process->executable, " (deleted)"))
        *strrchr(process->executable, ' ') = '\0';

    struct statx status;
    process->installed =
        gf_root_is_live(root) &&
        statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_UID | STATX_MODE, &status) == 0 &&
        status.stx_uid == 0 && !(status.stx_mode & (S_IWGRP | S_IWOTH));
}

/* Each step's slurmstepd sits in STEP/slurm, and calls itself "slurmstepd: [JOB.STEP]". */
static gint64 find_job_number(const char *root, const char *job_cgroup)
{
    g_autoptr(GPtrArray) steps = gf_root_list(root, "/sys/fs/cgroup%s", job_cgroup);
    GF_FOREACH (const char, step, steps) {
        g_autofree char *pids =
            gf_root_read(root, "/sys/fs/cgroup%s/%s/slurm/cgroup.procs", job_cgroup, step);
        g_auto(GStrv) each = g_strsplit(pids ? pids : "", "\n", -1);
        for (char **pid = each; *pid; pid++) {
            g_autofree char *title = gf_root_read(root, "/proc/%s/cmdline", *pid);
            if (!title || !g_str_has_prefix(title, "slurmstepd: ["))
                continue;
            title[strcspn(title, ".]")] = '\0';
            return gf_text_number_between(title, "slurmstepd: [", "");
        }
    }
    return GF_UNKNOWN;
}

GfProcess *gf_process_read(const GfProcessReader *reader, gint64 pid)
{
    const char *root = reader->root;
    guint64 start_time = read_start_time(root, pid);
    g_autofree char *status = gf_root_read(root, "/proc/%" PRId64 "/status", pid);
    g_autofree char *cgroups = gf_root_read(root, "/proc/%" PRId64 "/cgroup", pid);
    g_autofree char *name = gf_file_field(status, "Name");
    g_autofree char *state = gf_file_field(status, "State");
    g_autofree char *uids = gf_file_field(status, "Uid");
    if (!name || !uids || !cgroups)
        return NULL;

    GfProcess *process = gf_record_new(&gf_process_type);
    process->pid = pid;
    process->start_time = start_time;
    process->uid = (guint32)g_ascii_strtoull(uids, NULL, 10);
    process->user = reader->accounts ? g_strdup(gf_accounts_user(reader->accounts, process->uid))
                                     : g_strdup_printf("%" PRId64, process->uid);
    process->command = g_steal_pointer(&name);
    process->blocked = state && *state == 'D';
    read_executable(root, process);

    g_autofree char *unnumbered = gf_cgroup_classify(cgroups, reader->outer_container, process);
    if (unnumbered)
        process->job = find_job_number(root, unnumbered);
    if (process->container)
        process->container_name = gf_docker_container_name(root, process->container);
    return process;
}
