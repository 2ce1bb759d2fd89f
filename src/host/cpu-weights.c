#include "host/cpu-weights.h"

#include "base/numbers.h"
#include "base/text.h"
#include "host/cgroup-tree.h"
#include "host/file.h"

#define MAX_WEIGHT 10000
/* Under v1, which counts in shares. These leave room for 2,048 CPUs. */
#define SHARES_PER_CPU 128
#define MAX_SHARES 262144

static void write_number(const char *path, gint64 number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    gf_file_tell_kernel(path, text);
}

void gf_cpu_weights_set_job(const char *cgroup)
{
    gboolean is_legacy = gf_cgroups_are_legacy();
    g_autofree char *cpu = gf_cgroups_mount_of("cpu"), *cpuset = gf_cgroups_mount_of("cpuset");
    /* Under v1, only jobacct_gather/cgroup makes it: systemd mounts cpu along with cpuacct. */
    g_autofree char *file =
        g_strconcat(cpu, cgroup, is_legacy ? "/cpu.shares" : "/cpu.weight", NULL);
    g_autofree char *list =
        gf_root_exists("", file) ? gf_root_read(cpuset, "%s/cpuset.cpus", cgroup) : NULL;
    g_autoptr(GArray) cpus = list && *list ? gf_numbers_parse(list) : NULL;
    if (cpus)
        write_number(file, is_legacy ? MIN((gint64)cpus->len * SHARES_PER_CPU, MAX_SHARES)
                                     : MIN(cpus->len, MAX_WEIGHT));
}

static gint64 read_shares(const char *folder, const char *name)
{
    g_autofree char *text = gf_root_read(folder, "/%s/cpu.shares", name);
    return MAX(gf_text_number(text), 0);
}

static void weigh_user(const char *folder)
{
    gint64 sum = 0;
    g_autoptr(GPtrArray) names = gf_file_list_unsorted(folder);
    GF_FOREACH (const char, name, names)
        sum += g_str_has_prefix(name, "job_") ? read_shares(folder, name) : 0;
    g_autofree char *file = g_strconcat(folder, "/cpu.shares", NULL);
    if (sum > 0 && MIN(sum, MAX_SHARES) != read_shares(folder, "."))
        write_number(file, MIN(sum, MAX_SHARES));
}

void gf_cpu_weights_set_users(void)
{
    if (!gf_cgroups_are_legacy())
        return;
    g_autofree char *cpu = gf_cgroups_mount_of("cpu"), *cpuset = gf_cgroups_mount_of("cpuset");
    g_autoptr(GPtrArray) tops = gf_file_list_unsorted(cpu);
    GF_FOREACH (const char, top, tops) {
        g_autoptr(GPtrArray) names =
            g_str_has_prefix(top, "slurm") ? gf_root_list(cpu, "/%s", top) : gf_strings_new();
        GF_FOREACH (const char, name, names) {
            g_autofree char *user = g_strdup_printf("/%s/%s", top, name);
            g_autofree char *folder = g_strconcat(cpu, user, NULL);
            /* Jobs that are not confined to cores have not been weighed. */
            if (g_str_has_prefix(name, "uid_") && gf_root_exists(cpuset, user))
                weigh_user(folder);
        }
    }
}
