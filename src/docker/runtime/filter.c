#include "docker/runtime/filter.h"

#include "docker/devices.h"
#include "docker/root/reach.h"
#include "fence/containers.h"
#include "host/cgroup-tree.h"
#include "host/file.h"
#include "host/gpu/gpus.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <linux/bpf.h>

#define DRM_FOLDER "/dev/dri"
#define MAX_PROGRAMS 64
#define TERMINAL_MAJOR 136
#define TERMINALS_BY_NUMBER 32

static GPtrArray *list_files(const GfContainerGpus *given, gboolean infiniband)
{
    GPtrArray *files = gf_devices_of_cards(given->cards);
    g_autoptr(GPtrArray) names = infiniband ? gf_file_list(GF_INFINIBAND_FOLDER) : gf_strings_new();
    GF_FOREACH (const char, name, names)
        g_ptr_array_add(files, g_build_filename(GF_INFINIBAND_FOLDER, name, NULL));
    return files;
}

static json_t *describe_device(const char *key, json_t *value, guint64 major, guint64 minor)
{
    return json_pack("{s:o, s:s, s:I, s:I, s:s}", key, value, "type", "c", "major",
                     (json_int_t)major, "minor", (json_int_t)minor, "access", "rw");
}

/* Made anew, as only the job's own mount namespace may have the file. */
static void add_imex_channel(json_t *system, json_t *rules, const char *numbers)
{
    char *end;
    guint64 major = g_ascii_strtoull(numbers, &end, 10);
    guint64 minor = g_ascii_strtoull(end + (*end == ':'), NULL, 10);
    json_t *path = json_sprintf(GF_IMEX_FOLDER "/channel%" PRIu64, minor);
    json_t *file = describe_device("path", path, major, minor);
    json_object_set_new(file, "fileMode", json_integer(DEFFILEMODE));
    json_object_set_new(system, "devices", json_pack("[o]", file));
    json_array_append_new(rules, describe_device("allow", json_true(), major, minor));
}

void gf_filter_write_spec(json_t *spec, const GfContainerGpus *given, gboolean infiniband)
{
    /* The runtime adds the devices that every container has. */
    json_t *rules = json_pack("[{s:b, s:s}]", "allow", FALSE, "access", "rwm");
    g_autoptr(GPtrArray) files = list_files(given, infiniband);
    GF_FOREACH (const char, file, files) {
        guint64 number = gf_device_number("", file);
        if (!number)
            continue;
        /* Mounted, not made anew, so that the node's own permissions hold. */
        gf_spec_add_bind(spec, file, file, "noexec");
        json_array_append_new(rules,
                              describe_device("allow", json_true(), major(number), minor(number)));
    }
    json_t *system = gf_json_part(spec, "linux");
    if (given->lease->caller->imex_device && given->cards->len > 0)
        add_imex_channel(system, rules, given->lease->caller->imex_device);
    /*
     * Under v1 the kernel refuses the runtime's "c *:* m" below a cgroup that denies any device. So
     * it is told to allow all that the job may open, and gf_filter_finish() sets the list.
     */
    if (gf_cgroups_are_legacy()) {
        json_decref(rules);
        rules = json_pack("[{s:b, s:s}]", "allow", TRUE, "access", "rwm");
    }
    json_object_set_new(gf_json_part(system, "resources"), "devices", rules);
}

static int open_cgroup(const char *cgroup)
{
    g_autofree char *path = g_strconcat(gf_cgroups_job_mount(), cgroup, NULL);
    return open(path, O_DIRECTORY | O_CLOEXEC);
}

/* Under v2 a program of Slurm's stops applying below any other, unless it is attached to stay. */
gboolean gf_filter_keep_slurms(const GfLease *lease, GError **error)
{
    if (gf_cgroups_are_legacy())
        return TRUE;
    g_autofree char *cgroup = gf_lease_cgroup(lease);
    GF_AUTOCLOSE int job = open_cgroup(lease->caller->cgroup), own = open_cgroup(cgroup);
    __u32 ids[MAX_PROGRAMS];
    union bpf_attr found, wanted, attachment;
    memset(&found, 0, sizeof found);
    wanted = attachment = found;
    found.query.target_fd = (__u32)job;
    found.query.attach_type = BPF_CGROUP_DEVICE;
    found.query.prog_ids = (__u64)(guintptr)ids;
    found.query.prog_cnt = MAX_PROGRAMS;
    if (syscall(SYS_bpf, BPF_PROG_QUERY, &found, sizeof found) != 0)
        return gf_fail_errno(error, "cannot read Slurm's device filter");

    for (__u32 i = 0; i < found.query.prog_cnt; i++) {
        wanted.prog_id = ids[i];
        GF_AUTOCLOSE int program =
            (int)syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &wanted, sizeof wanted);
        attachment.target_fd = (__u32)own;
        attachment.attach_bpf_fd = (__u32)program;
        attachment.attach_type = BPF_CGROUP_DEVICE;
        attachment.attach_flags = BPF_F_ALLOW_MULTI;
        if (syscall(SYS_bpf, BPF_PROG_ATTACH, &attachment, sizeof attachment) != 0)
            return gf_fail_errno(error, "cannot apply Slurm's device filter; try again");
    }
    return TRUE;
}

static gboolean allow(const char *list, guint major, const char *minor)
{
    g_autofree char *rule = g_strdup_printf("c %u:%s rw", major, minor);
    return gf_file_tell_kernel(list, rule);
}

static void allow_number(const char *list, guint major, guint minor)
{
    g_autofree char *text = g_strdup_printf("%u", minor);
    allow(list, major, text);
}

/* The runtime and NVIDIA's toolkit have put them there. One that Slurm denies stays denied. */
static void allow_files(const char *list, const char *folder, dev_t file_system)
{
    g_autoptr(GPtrArray) names = gf_file_list(folder);
    GF_FOREACH (const char, name, names) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) != 0)
            continue;
        if (S_ISCHR(status.st_mode))
            allow_number(list, major(status.st_rdev), minor(status.st_rdev));
        else if (S_ISDIR(status.st_mode) && status.st_dev == file_system)
            allow_files(list, path, file_system);
    }
}

/* NVIDIA's toolkit makes a GPU's DRM files the container's user's, whatever the node allows. */
static gboolean copy_drm_modes(int root, GError **error)
{
    GF_AUTOCLOSE int folder = gf_reach_open(root, DRM_FOLDER);
    g_autoptr(GPtrArray) names = gf_root_list("", "/proc/self/fd/%d", folder);
    GF_FOREACH (const char, name, names) {
        g_autofree char *path = g_build_filename(DRM_FOLDER, name, NULL);
        struct stat own, node;
        if (fstatat(folder, name, &own, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISCHR(own.st_mode))
            continue;
        if (stat(path, &node) != 0)
            node = (struct stat){0};
        if (own.st_dev != node.st_dev &&
            (fchownat(folder, name, node.st_uid, node.st_gid, 0) != 0 ||
             fchmodat(folder, name, node.st_mode & ACCESSPERMS, 0) != 0))
            return gf_fail_errno(error, "cannot give %s the mode that it has on the node", path);
    }
    return TRUE;
}

gboolean gf_filter_finish(const GfLease *lease, int root, GError **error)
{
    if (!copy_drm_modes(root, error))
        return FALSE;
    if (!gf_cgroups_are_legacy())
        return TRUE;
    g_autofree char *mount = gf_cgroups_mount_of("devices"), *cgroup = gf_lease_cgroup(lease);
    g_autofree char *denials =
        g_strconcat(mount, cgroup, "/" GF_CONTAINER_LEAF "/devices.deny", NULL);
    g_autofree char *list =
        g_strconcat(mount, cgroup, "/" GF_CONTAINER_LEAF "/devices.allow", NULL);
    g_autofree char *folder = g_strdup_printf("/proc/self/fd/%d/dev", root);
    struct stat status;
    if (stat(folder, &status) != 0 || !gf_file_tell_kernel(denials, "a"))
        return gf_fail_errno(error, "cannot limit the container's devices");
    allow_files(list, folder, status.st_dev);

    g_autofree char *terminals = g_build_filename(folder, "pts/ptmx", NULL);
    if (stat(terminals, &status) == 0)
        allow_number(list, major(status.st_rdev), minor(status.st_rdev));
    /* A rule for a whole major fails if Slurm denies any of it. */
    if (!allow(list, TERMINAL_MAJOR, "*"))
        for (guint minor = 0; minor < TERMINALS_BY_NUMBER; minor++)
            allow_number(list, TERMINAL_MAJOR, minor);
    return TRUE;
}
