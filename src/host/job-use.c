#include "host/job-use.h"

#include "base/numbers.h"
#include "base/text.h"
#include "host/cgroup-tree.h"
#include "host/file.h"

#include <string.h>
#include <unistd.h>

#define MEBIBYTE (1 << 20)
#define MAX_STAT_BYTES (4 << 20)

/*
 * The job's folder under that controller, or NULL. Under v1 a container makes one in every
 * hierarchy, but it stands for the job only if Slurm keeps the steps there too.
 */
static char *find_folder(const char *controller, const char *job_cgroup)
{
    g_autofree char *mount = gf_cgroups_mount_of(controller);
    if (!gf_cgroups_are_legacy())
        return g_strconcat(mount, job_cgroup, NULL);
    g_autoptr(GPtrArray) names = gf_root_list(mount, "%s", job_cgroup);
    GF_FOREACH (const char, name, names)
        if (g_str_has_prefix(name, "step_"))
            return g_strconcat(mount, job_cgroup, NULL);
    return NULL;
}

static char *read_file(const char *folder, const char *legacy_name, const char *name)
{
    return folder ? gf_root_read(folder, "/%s", gf_cgroups_are_legacy() ? legacy_name : name)
                  : NULL;
}

/* The number at the start of a text, which may be NULL, in that unit. */
static gint64 parse_amount(const char *text, gint64 unit)
{
    return text && g_ascii_isdigit(*text) ? g_ascii_strtoll(text, NULL, 10) / unit : GF_UNKNOWN;
}

static gint64 read_mebibytes(const char *folder, const char *legacy_name, const char *name)
{
    g_autofree char *text = read_file(folder, legacy_name, name);
    return MIN(parse_amount(text, MEBIBYTE), G_MAXUINT32);
}

/* What follows the key in lines of "key value", or NULL. */
static const char *find_value(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = text; at && (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && at[length] == ' ')
            return at + length + 1;
    return NULL;
}

static gint64 find_mebibytes(const char *statistics, const char *key)
{
    /* Under v1, only the totals have the cgroups below in them. */
    g_autofree char *name = g_strconcat(gf_cgroups_are_legacy() ? "total_" : "", key, NULL);
    return MAX(parse_amount(find_value(statistics, name), MEBIBYTE), 0);
}

static void sample_memory(const char *job_cgroup, GfJobSample *sample)
{
    g_autofree char *folder = find_folder("memory", job_cgroup);
    g_autofree char *statistics = read_file(folder, "memory.stat", "memory.stat");
    gint64 memory = read_mebibytes(folder, "memory.usage_in_bytes", "memory.current");
    gint64 peak = read_mebibytes(folder, "memory.max_usage_in_bytes", "memory.peak");
    if (!statistics || memory == GF_UNKNOWN || peak == GF_UNKNOWN)
        return;
    gint64 swap = gf_cgroups_are_legacy()
                      ? find_mebibytes(statistics, "swap")
                      : MAX(read_mebibytes(folder, NULL, "memory.swap.current"), 0);
    sample->memory = MIN(memory + swap, G_MAXUINT32);
    sample->peak = MIN(peak + swap, G_MAXUINT32);
    /* Not "cache" or "file": those have /dev/shm and tmpfs, which the kernel cannot drop. */
    sample->cache = find_mebibytes(statistics, "active_file") +
                    find_mebibytes(statistics, "inactive_file") +
                    find_mebibytes(statistics, "slab_reclaimable");
}

static GArray *read_cpus(const char *job_cgroup)
{
    g_autofree char *folder = find_folder("cpuset", job_cgroup);
    g_autofree char *list = read_file(folder, "cpuset.cpus", "cpuset.cpus.effective");
    return list && *list ? gf_numbers_parse(list) : NULL;
}

static gint64 read_busy_seconds(const char *job_cgroup)
{
    /* The columns are user, nice, system, idle, iowait, irq and softirq. */
    static const guint busy_columns[] = {1, 2, 3, 6, 7};
    g_autoptr(GArray) cpus = read_cpus(job_cgroup);
    g_autofree char *text = cpus ? gf_file_read("/proc/stat", MAX_STAT_BYTES, NULL) : NULL;
    g_autoptr(GPtrArray) lines = gf_text_words(text, "\n");
    gint64 ticks = 0;
    guint found = 0;
    GF_FOREACH (const char, line, lines) {
        if (!g_str_has_prefix(line, "cpu") ||
            !gf_numbers_contain(cpus, parse_amount(line + strlen("cpu"), 1)))
            continue;
        g_autoptr(GPtrArray) words = gf_text_words(line, " ");
        for (size_t i = 0; i < G_N_ELEMENTS(busy_columns) && busy_columns[i] < words->len; i++)
            ticks += parse_amount(words->pdata[busy_columns[i]], 1);
        found++;
    }
    return cpus && found == cpus->len ? (gint64)(guint32)(ticks / sysconf(_SC_CLK_TCK))
                                      : GF_UNKNOWN;
}

GfJobSample gf_job_use_sample(const char *job_cgroup)
{
    GfJobSample sample = {GF_UNKNOWN, GF_UNKNOWN, GF_UNKNOWN, GF_UNKNOWN, GF_UNKNOWN};
    g_autofree char *folder = find_folder("cpuacct", job_cgroup);
    g_autofree char *text = read_file(folder, "cpuacct.usage", "cpu.stat");
    sample.cpu_ms = gf_cgroups_are_legacy() ? parse_amount(text, 1000000)
                                            : parse_amount(find_value(text, "usage_usec"), 1000);
    /* Under v1, only jobacct_gather/cgroup puts jobs in cpuacct. */
    if (sample.cpu_ms == GF_UNKNOWN)
        sample.busy_seconds = read_busy_seconds(job_cgroup);
    sample_memory(job_cgroup, &sample);
    return sample;
}

double gf_job_use_cpu_part(const char *job_cgroup)
{
    g_autoptr(GArray) cpus = read_cpus(job_cgroup);
    return cpus ? cpus->len / (double)sysconf(_SC_NPROCESSORS_ONLN) : 1;
}

gint64 gf_job_use_most_memory(const char *job_cgroup)
{
    g_autofree char *folder = find_folder("memory", job_cgroup);
    gint64 limit = read_mebibytes(folder, "memory.limit_in_bytes", "memory.max");
    /* Sites set AllowedRAMSpace a little below 100, and Slurm sets no more than the machine has. */
    gint64 most = limit + limit / 10;
    return limit == GF_UNKNOWN || most >= sysconf(_SC_PHYS_PAGES) / (MEBIBYTE / getpagesize())
               ? G_MAXUINT32
               : most;
}
