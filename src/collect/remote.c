#include "collect/remote.h"

#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

/*
 * A folder such as /tmp is not shared, and on a node any user could have put a program at this
 * one's path. So each part of the path must belong to root or to someone who owns a part here.
 */
static void append_own_copy(GString *script)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autoptr(GPtrArray) names = gf_text_words(self ? self : "/usr/bin/gpufence", "/");
    g_autoptr(GString) path = g_string_new(NULL), parts = g_string_new(NULL);
    g_autoptr(GString) owners = g_string_new("0");
    GF_FOREACH (const char, name, names) {
        g_string_append_printf(path, "/%s", name);
        g_autofree char *part = g_shell_quote(path->str);
        g_string_append_printf(parts, " %s", part);
        struct stat status;
        if (lstat(path->str, &status) == 0 && status.st_uid != 0)
            g_string_append_printf(owners, "|%u", status.st_uid);
    }
    g_autofree char *quoted = g_shell_quote(path->str);
    g_string_append_printf(
        script,
        "g=%s; o=$(stat -c %%u%s 2>/dev/null) || "
        "{ echo \"there is no gpufence on the PATH, and no $g\" >&2; exit 127; }; "
        "for u in $o; do case $u in %s) ;; "
        "*) echo \"another user owns a part of $g, so it was not run\" >&2; exit 126;; esac; done",
        quoted, parts->str, owners->str);
}

char *gf_remote_script(const char *arguments, guint seconds)
{
    GString *script = g_string_new("g=$(command -v gpufence) || { ");
    append_own_copy(script);
    g_string_append_printf(script, "; }; exec timeout -s KILL %u \"$g\" %s", seconds, arguments);
    return g_string_free(script, FALSE);
}

static void add_words(GPtrArray *words, const char *const *more)
{
    for (; more && *more; more++)
        g_ptr_array_add(words, g_strdup(*more));
}

gboolean gf_remote_ssh(const char *host, const char *script, const char *const *options,
                       guint seconds, GfUnattended *result, GError **error)
{
    g_autoptr(GPtrArray) words = gf_text_words("ssh -n -T -a -x -oBatchMode=yes", " ");
    /* Of two values, ssh takes the first. */
    add_words(words, options);
    g_autofree char *quoted = g_shell_quote(script);
    add_words(words, (const char *[]){"-oConnectTimeout=10", host, "sh", "-c", quoted, NULL});
    g_ptr_array_add(words, NULL);

    /* The ssh to a jump host is not in batch mode, and would ask in a window. */
    g_auto(GStrv) variables = g_environ_setenv(g_get_environ(), "SSH_ASKPASS", "false", TRUE);
    return gf_unattended_run((const char *const *)words->pdata, variables, seconds, result, error);
}

static char **list_srun_variables(void)
{
    /* From inside a job, srun would start a step of that job. */
    char **variables = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if ((g_str_has_prefix(*name, "SLURM") || g_str_has_prefix(*name, "SRUN_")) &&
            !g_str_has_prefix(*name, "SLURM_CONF"))
            variables = g_environ_unsetenv(variables, *name);
    variables =
        g_environ_setenv(variables, "SLURM_EXIT_ERROR", G_STRINGIFY(GF_REMOTE_JOB_REFUSED), TRUE);
    return g_environ_setenv(variables, "SLURM_EXIT_IMMEDIATE", G_STRINGIFY(GF_REMOTE_JOB_BUSY),
                            TRUE);
}

gboolean gf_remote_srun(const GfRemoteJob *job, const char *script, GfUnattended *result,
                        GError **error)
{
    g_autoptr(GPtrArray) words =
        gf_text_words("srun --quiet --nodes=1 --ntasks=1 --mpi=none --chdir=/ --input=none", " ");
    g_ptr_array_add(words, g_strconcat("--job-name=", job->name, NULL));
    g_ptr_array_add(words, g_strconcat("--nodelist=", job->node->name, NULL));
    g_ptr_array_add(words, g_strdup_printf("--immediate=%u", job->wait));
    g_ptr_array_add(words, g_strdup_printf("--time=%u", job->seconds / 60 + 1));
    g_autofree char *partitions = gf_strings_join(job->node->partitions, ",");
    if (job->partition || *partitions)
        g_ptr_array_add(
            words, g_strconcat("--partition=", job->partition ? job->partition : partitions, NULL));
    add_words(words, (const char *[]){job->request, NULL});
    add_words(words, job->options);
    add_words(words, (const char *[]){"/bin/sh", "-c", script, NULL});
    g_ptr_array_add(words, NULL);

    g_auto(GStrv) variables = list_srun_variables();
    return gf_unattended_run((const char *const *)words->pdata, variables,
                             job->wait + job->start + job->seconds, result, error);
}
