#include "conf/readiness.h"

#include "base/base.h"
#include "base/text.h"
#include "conf/plugstack.h"
#include "host/file.h"
#include "host/programs.h"
#include "model/effective.h"
#include "model/secrets.h"

static gboolean check_line(const GfStackLine *line, GError **error)
{
    g_autofree char *shown = gf_secrets_withhold(line->text, NULL);
    if (line->kind == GF_STACK_UNREADABLE)
        return gf_fail(error,
                       "Slurm cannot read the line \"%s\" of %s; it must be \"optional\" and the "
                       "plugin's path, with a Unix line end",
                       shown, line->file);
    if (g_path_is_absolute(line->target) && !g_file_test(line->target, G_FILE_TEST_IS_REGULAR))
        return gf_fail(error, "%s names %s, which is not there", line->file, line->target);
    return TRUE;
}

static gboolean check_plugstack(const GfSnapshot *snapshot, GError **error)
{
    g_autoptr(GfPlugstack) stack = gf_plugstack_read(snapshot, "");
    g_autoptr(GError) near_miss = NULL;
    GF_FOREACH (const GfStackLine, line, stack->lines) {
        if (line->kind == GF_STACK_INCLUDES_NODE)
            continue;
        g_clear_error(&near_miss);
        if (check_line(line, &near_miss))
            return TRUE;
    }
    if (near_miss || stack->failure)
        return gf_fail(error, "slurmd does not load the plugin: %s",
                       near_miss ? near_miss->message : stack->failure);
    g_autofree char *found = gf_program_find_plugin(GF_SPANK_PLUGIN);
    const char *plugin = found ? found : GF_PLUGIN_FOLDER "/" GF_SPANK_PLUGIN;
    if (!g_file_test(plugin, G_FILE_TEST_IS_REGULAR))
        return gf_fail(error,
                       "slurmd does not load the plugin, and this copy of gpufence lacks it: "
                       "install the package gpufence-slurm, and run `gpufence setup`");
    return gf_fail(error,
                   "slurmd does not load the plugin: add \"optional %s\" to %s, and restart "
                   "slurmd; `gpufence setup` has the patch",
                   plugin, stack->path);
}

/* A child has slurmd's name until it is well into running another program. */
static gboolean is_child_of_slurmd(const char *status)
{
    g_autofree char *parent = gf_file_field(status, "PPid");
    g_autofree char *command = parent ? gf_root_read("", "/proc/%s/comm", parent) : NULL;
    return g_strcmp0(command, "slurmd") == 0;
}

/* The read comes short, or is another program's, if the process has exited or run one meanwhile. */
static gboolean lacks_plugin(const char *pid)
{
    g_autofree char *maps = gf_root_read("", "/proc/%s/maps", pid);
    g_autofree char *status = gf_root_read("", "/proc/%s/status", pid);
    g_autofree char *name = gf_file_field(status, "Name"), *uids = gf_file_field(status, "Uid");
    g_autofree char *size = gf_file_field(status, "VmSize");
    g_autofree char *program = gf_root_link_name("", "/proc/%s/exe", pid);
    return maps && *maps && !strstr(maps, "/" GF_SPANK_PLUGIN) && g_strcmp0(name, "slurmd") == 0 &&
           size && uids && g_str_has_prefix(uids, "0\t") && program &&
           !g_str_has_prefix(program, "slurmstepd") && !is_child_of_slurmd(status);
}

/* slurmd runs prolog hooks only of the plugins that it found when it started. */
static gboolean check_slurmd(GError **error)
{
    g_autoptr(GPtrArray) pids = gf_file_list("/proc");
    GF_FOREACH (const char, pid, pids) {
        g_autofree char *command =
            gf_text_number(pid) == GF_UNKNOWN ? NULL : gf_root_read("", "/proc/%s/comm", pid);
        if (g_strcmp0(command, "slurmd") == 0 && lacks_plugin(pid))
            return gf_fail(
                error,
                "slurmd (pid %s) has not loaded the plugin; restart it, and if that does "
                "not help, its log says why",
                pid);
    }
    return TRUE;
}

gboolean gf_readiness_check_cgroups(const GfSnapshot *snapshot, GError **error)
{
    const GfConfig *config = snapshot->config;
    const GfSource *source = config->files[GF_ROLE_SLURM].source;
    if (!source || !source->text)
        return gf_fail(error, "no slurm.conf was found; set SLURM_CONF");
    if (gf_effective_cgroups_disabled(config))
        return gf_fail(error,
                       "jobs have no cgroups: remove CgroupPlugin=disabled from cgroup.conf");
    if (gf_effective_proctrack_cgroup(config) != GF_YES)
        return gf_fail(error, "jobs have no cgroups: set ProctrackType=proctrack/cgroup");
    return TRUE;
}

gboolean gf_readiness_check(const GfSnapshot *snapshot, GError **error)
{
    return gf_readiness_check_cgroups(snapshot, error) && check_plugstack(snapshot, error) &&
           check_slurmd(error);
}
